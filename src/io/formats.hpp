#pragma once

// The readers and writers that `load` and `save` choose from. A reader's IoError gives only the
// cause, and `load` adds the file's name.

#include <span>

#include <lanefuse/io.hpp>

#include "api/handles.hpp"
#include "io/input_file.hpp"
#include "io/matrix_market.hpp"

namespace lanefuse::io {

/// No deflate stream expands by more: at best, 2 bits stand for 258 bytes.
inline constexpr int best_deflate_ratio = 1032;

/// What the real numbers of a text file load as.
inline DType real_type(const LoadOptions& options) {
  return options.dtype.value_or(options.device.value().supports(float64) ? float64 : float32);
}

/// The positions of `columns` among `count`, which `names` name unless it is empty.
std::vector<std::int64_t> resolve_columns(const Columns& columns, std::int64_t count,
                                          std::span<const std::string> names);
/// Applies the options' rows, columns and type to the whole contents of a file.
Array select(Array whole, const LoadOptions& options);

// A reader's `options.device` is always set.

Array load_npy(const std::filesystem::path& path, const LoadOptions& options);
void save_npy(const api::Call& call, const std::filesystem::path& path, const api::Value& value);

Array load_csv(const std::filesystem::path& path, const LoadOptions& options);
std::vector<std::string> csv_names(const std::filesystem::path& path, const LoadOptions& options);
void save_csv(const api::Call& call, const std::filesystem::path& path, const api::Value& value,
              char delimiter, const SaveOptions& options);

Array load_png(const std::filesystem::path& path, const LoadOptions& options);
void save_png(const api::Call& call, const std::filesystem::path& path, const api::Value& image);

Array load_mtx(MarketEntries entries, const LoadOptions& options);
void save_mtx(const api::Call& call, const std::filesystem::path& path, const Array& x);

}  // namespace lanefuse::io
