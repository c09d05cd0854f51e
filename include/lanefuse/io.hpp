#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lanefuse/array.hpp>

namespace lanefuse {

/// A column's name in the header, or its position; negative ones count from the end.
struct Column {
  template <std::integral T>
  Column(T position) : key(Integer(position)) {}
  Column(const char* name) : key(std::string(name)) {}
  Column(std::string name) : key(std::move(name)) {}

  std::variant<Integer, std::string> key;
};

/// Columns in the order wanted, in braces or a vector. None stands for all.
class Columns : public std::vector<Column> {
 public:
  Columns() = default;
  Columns(std::initializer_list<Column> columns) : vector(columns) {}
  template <std::convertible_to<Column> T>
  Columns(const std::vector<T>& columns) : vector(columns.begin(), columns.end()) {}
};

/// A Slice of rows, as in `{100, 200}`, or how many to take from the start. The default is all.
struct Rows : Slice {
  Rows() = default;
  Rows(Slice slice) : Slice(slice) {}
  Rows(std::optional<Integer> start, std::optional<Integer> stop, Integer step = 1)
      : Slice{start, stop, step} {}
  template <std::integral T>
  Rows(T count) : Slice{.stop = count} {}
};

/// What `load` takes from a file, and where it goes.
struct LoadOptions {
  std::optional<Device> device = {};
  /// By default the file's own, and float64 for the reals of a text file (float32 on a device
  /// without it).
  std::optional<DType> dtype = {};
  Columns columns = {};
  Rows rows = {};

  // The rest is for CSV files, and is worked out from the file unless it is given.

  /// A space stands for any run of spaces and tabs.
  std::optional<char> delimiter = {};
  /// '.' or ','.
  std::optional<char> decimal = {};
  /// Whether the table's first row holds names.
  std::optional<bool> header = {};
  /// Lines to ignore at the top of the file.
  Integer skip_lines = 0;
};

/// Reads the format that the name's ending stands for: a table of numbers from .csv, .tsv or .txt,
/// Matrix Market from .mtx, an image from .png, and otherwise NumPy's .npy. Text may be
/// compressed, as in .csv.gz. Throws IoError, with the cause and the line.
LANEFUSE_API Array load(const std::filesystem::path& path, const LoadOptions& options = {});
LANEFUSE_API Array load(const std::filesystem::path& path, const Device& device);

/// The names in a CSV file's header; empty for a file that has none.
LANEFUSE_API std::vector<std::string> column_names(const std::filesystem::path& path,
                                                   const LoadOptions& options = {});

/// For `save`.
struct SaveOptions {
  /// For a CSV file: a name for each column.
  std::vector<std::string> header = {};
};

/// Evaluates `x` and writes it in the format of the name's ending: .npy, .csv, .tsv, .mtx or
/// .png, or .gz after one that is text. The file is replaced whole or not at all.
LANEFUSE_API void save(const std::filesystem::path& path, Input x, const SaveOptions& options = {});

/// What a .npz file holds.
using NamedArrays = std::map<std::string, Array>;

/// For `load_npz`.
struct LoadNpzOptions {
  std::optional<Device> device = {};
  /// The arrays to load. None stands for all.
  std::vector<std::string> names = {};
};

/// Reads what `numpy.savez` or `numpy.savez_compressed` wrote. Throws IoError, with the cause.
LANEFUSE_API NamedArrays load_npz(const std::filesystem::path& path,
                                  const LoadNpzOptions& options = {});
inline NamedArrays load_npz(const std::filesystem::path& path, const Device& device) {
  return load_npz(path, LoadNpzOptions{.device = device});
}

/// The names in a .npz file, in the order of `load_npz`. No array is read.
LANEFUSE_API std::vector<std::string> array_names(const std::filesystem::path& path);

/// For `save_npz`.
struct SaveNpzOptions {
  bool compressed = false;
};

/// Evaluates the arrays and writes them for `numpy.load`. The file is replaced whole or not at all.
LANEFUSE_API void save_npz(const std::filesystem::path& path, const NamedArrays& arrays,
                           const SaveNpzOptions& options = {}, Caller caller = Caller::current());

}  // namespace lanefuse
