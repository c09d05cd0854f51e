#include <fmt/compile.h>

#include "api/evaluate.hpp"
#include "io/formats.hpp"
#include "io/text_writer.hpp"
#include "runtime/context.hpp"

namespace lanefuse::io {

namespace {

std::string header_line(const std::vector<std::string>& names, char delimiter) {
  std::string line;
  for (const std::string& name : names) {
    const bool needs_quotes =
        name.empty() || name.find_first_of("#|,;\t\"\r\n") != std::string::npos;
    if (needs_quotes) line += '"';
    for (const char c : name) line.append(c == '"' ? 2 : 1, c);
    if (needs_quotes) line += '"';
    line += &name == &names.back() ? '\n' : delimiter;
  }
  return line;
}

/// Each number has the fewest digits that read back as the same T.
template <class T>
void write_rows(const api::Call& call, TextWriter& file, const api::Value& value, char delimiter) {
  constexpr std::int64_t piece = 1 << 16;
  const graph::Storage storage = api::dense_storage(call, value, dtype_of<T>);
  const std::int64_t count = graph::element_count(value.shape());
  const std::int64_t width = value.rank() == 2 ? value.shape().back() : 1;
  std::vector<T> elements;
  for (std::int64_t done = 0; done < count;) {
    elements.resize(std::min(piece, count - done));
    value.context().device().read(elements.data(),
                                  api::range_of(storage, dtype_of<T>, done, std::ssize(elements)));
    for (const T element : elements) {
      file.print(FMT_COMPILE("{}{}"), element, ++done % width == 0 ? '\n' : delimiter);
    }
  }
}

}  // namespace

void save_csv(const api::Call& call, const std::filesystem::path& path, const api::Value& value,
              char delimiter, const SaveOptions& options) {
  if (value.rank() > 2) {
    call.fail<ShapeError>("cannot write {}: shape {} is not a table; reshape it, or save as .npy",
                          path.string(), to_string(value.shape()));
  }
  const std::int64_t width = value.rank() == 2 ? value.shape().back() : 1;
  if (!options.header.empty() && std::ssize(options.header) != width) {
    call.fail<ShapeError>("cannot write {}: the header has {} names for {} columns", path.string(),
                          options.header.size(), width);
  }
  TextWriter file(path);
  file.print(FMT_COMPILE("{}"), header_line(options.header, delimiter));
  const DType type = value.dtype();
  if (type == float64) {
    write_rows<double>(call, file, value, delimiter);
  } else if (is_floating(type)) {
    write_rows<float>(call, file, value, delimiter);
  } else if (type == uint64) {
    write_rows<std::uint64_t>(call, file, value, delimiter);
  } else {
    write_rows<std::int64_t>(call, file, value, delimiter);
  }
  file.commit();
}

}  // namespace lanefuse::io
