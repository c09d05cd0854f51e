// Chooses a reader or a writer by the ending of a file's name.

#include <algorithm>
#include <cctype>

#include "io/formats.hpp"
#include "io/text_file.hpp"

namespace lanefuse {

namespace {

std::string last_ending(const std::filesystem::path& path) {
  std::string ending = path.extension().string();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return ending;
}

/// In lower case, and without the .gz that a text format may have after it.
std::string ending_of(const std::filesystem::path& path) {
  const std::string last = last_ending(path);
  const std::string inner = last_ending(path.stem());
  const bool is_text = inner == ".csv" || inner == ".tsv" || inner == ".txt" || inner == ".mtx";
  return last == ".gz" && is_text ? inner : last;
}

bool is_csv(const std::filesystem::path& path, const LoadOptions& options) {
  const std::string ending = ending_of(path);
  return ending == ".csv" || ending == ".tsv" || ending == ".txt" || options.delimiter.has_value();
}

}  // namespace

Array load(const std::filesystem::path& path, const LoadOptions& options) {
  if (options.rows.step == 0) fail<InvalidArgument>("load: the step of .rows must not be 0");
  LoadOptions placed = options;
  if (!placed.device) placed.device = default_device();
  if (ending_of(path) == ".mtx") {
    io::MarketEntries entries = io::parse_matrix_market(
        path.string(), io::naming_the_file(path, [&] { return io::read_text(path); }));
    return io::naming_the_file(path, [&] { return io::load_mtx(std::move(entries), placed); });
  }
  return io::naming_the_file(path, [&] {
    if (ending_of(path) == ".png") return io::load_png(path, placed);
    if (is_csv(path, options)) return io::load_csv(path, placed);
    return io::load_npy(path, placed);
  });
}

Array load(const std::filesystem::path& path, const Device& device) {
  return load(path, LoadOptions{.device = device});
}

std::vector<std::string> column_names(const std::filesystem::path& path,
                                      const LoadOptions& options) {
  return io::naming_the_file(path, [&] {
    if (is_csv(path, options)) return io::csv_names(path, options);
    io::open_for_reading(path);
    return std::vector<std::string>();
  });
}

void save(const std::filesystem::path& path, Input x, const SaveOptions& options) {
  const api::Call call{"save", x.caller};
  const api::Value value = api::unwrap(call, Array(x.array));
  const std::string ending = ending_of(path);
  if (ending == ".csv" || ending == ".tsv") {
    io::save_csv(call, path, value, ending == ".csv" ? ',' : '\t', options);
  } else if (!options.header.empty()) {
    call.fail<InvalidArgument>("cannot write {}: only .csv and .tsv files have a header",
                               path.string());
  } else if (ending == ".mtx") {
    io::save_mtx(call, path, x.array);
  } else if (ending == ".png") {
    io::save_png(call, path, value);
  } else if (ending == ".npz") {
    call.fail<InvalidArgument>("cannot write {}: a .npz file holds named arrays; use save_npz",
                               path.string());
  } else if (ending == ".npy" || ending.empty()) {
    io::save_npy(call, path, value);
  } else {
    // Other formats will be chosen by these endings, so they must never mean .npy.
    call.fail<InvalidArgument>(
        "cannot write {}: only .npy, .csv, .tsv, .mtx and .png files can be saved, and the text "
        "among them as .gz",
        path.string());
  }
}

}  // namespace lanefuse
