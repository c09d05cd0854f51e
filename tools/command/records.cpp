#include "records.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <fstream>
#include <string_view>

#include <fmt/core.h>
#include <lanefuse/error.hpp>

#include "argument_syntax.hpp"

namespace command {

namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 1 << 20;
constexpr int max_depth = 32;

/// Works out sizes from the Python literal in a header. They are doubles, which cannot overflow.
class Header {
 public:
  Header(const std::filesystem::path& path, std::string_view text) : path_(path), text_(text) {}

  [[noreturn]] void refuse(std::string_view why) const {
    throw lanefuse::IoError(fmt::format("cannot load {}: {}", path_.string(), why));
  }

  bool holds_records() {
    if (!seek("'descr':")) return false;
    if (take('[')) return true;
    const std::string_view type = take('\'') ? rest_ : "";
    return type.size() > 1 && (type[1] == 'c' || type[1] == 'V');
  }

  double data_bytes() {
    if (seek("'fortran_order':") && take('T')) refuse("it is in Fortran order; save it in C order");
    expect(seek("'descr':"));
    const double each = type_bytes(0);
    expect(seek("'shape':"));
    return each * count();
  }

 private:
  void expect(bool holds) const {
    if (!holds) refuse("its header is damaged");
  }

  bool seek(std::string_view key) {
    const std::size_t at = text_.rfind(key);
    if (at != std::string_view::npos) rest_ = text_.substr(at + key.size());
    return at != std::string_view::npos;
  }

  bool take(char wanted) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(", "), rest_.size()));
    const bool found = rest_.starts_with(wanted);
    if (found) rest_.remove_prefix(1);
    return found;
  }

  double number() {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(error == std::errc());
    rest_.remove_prefix(end - rest_.data());
    return static_cast<double>(value);
  }

  double count() {
    expect(take('('));
    double product = 1;
    while (!take(')')) product *= number();
    return product;
  }

  double type_bytes(int depth) {
    if (!take('[')) return scalar_bytes();
    double total = 0;
    while (!take(']')) {
      if (depth == max_depth) refuse(fmt::format("its records nest more than {} deep", max_depth));
      expect(take('(') && take('\'') && rest_.find('\'') != rest_.npos);
      rest_.remove_prefix(rest_.find('\'') + 1);
      const double each = type_bytes(depth + 1);
      const bool is_single = take(')');
      total += is_single ? each : each * count();
      expect(is_single || take(')'));
    }
    return total;
  }

  double scalar_bytes() {
    expect(take('\'') && rest_.size() > 2);
    if (rest_[0] == '>') refuse("it is big-endian; save it in this machine's byte order");
    if (std::string_view("biufcSV").find(rest_[1]) == std::string_view::npos) {
      refuse("one of its fields holds neither numbers nor bytes");
    }
    rest_.remove_prefix(2);
    const double bytes = number();
    expect(take('\''));
    return bytes;
  }

  const std::filesystem::path& path_;
  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

std::optional<Records> load_records(const std::filesystem::path& path) {
  std::ifstream in(path, std::ios::binary);
  Records records;
  const auto read_more = [&](std::size_t bytes) {
    records.header.resize(records.header.size() + bytes);
    return in
        .read(&records.header[records.header.size() - bytes], static_cast<std::streamsize>(bytes))
        .good();
  };
  if (!read_more(magic.size() + 2) || !records.header.starts_with(magic)) return std::nullopt;
  const std::size_t length_bytes = records.header[magic.size()] == 1 ? 2 : 4;
  if (!read_more(length_bytes)) return std::nullopt;
  std::size_t length = 0;
  for (std::size_t k = 0; k < length_bytes; ++k) {
    length =
        length << 8 | static_cast<std::uint8_t>(*(records.header.rbegin() + static_cast<int>(k)));
  }
  if (length > max_header_bytes || !read_more(length)) return std::nullopt;

  Header header(path, records.header);
  if (!header.holds_records()) return std::nullopt;
  const double due = header.data_bytes();
  const std::uintmax_t present = file_size(path) - records.header.size();
  if (due != static_cast<double>(present)) {
    header.refuse(fmt::format("its header promises {:.0f} bytes, and it has {}", due, present));
  }
  records.bytes.resize(present);
  if (!in.read(reinterpret_cast<char*>(records.bytes.data()),
               static_cast<std::streamsize>(present))) {
    header.refuse("it cannot be read to its end");
  }
  return records;
}

void save_records(const std::filesystem::path& path, const Records& records) {
  if (Place{path}.ending() != ".npy") {
    throw lanefuse::InvalidArgument(
        fmt::format("cannot write {}: only a .npy file holds records", path.string()));
  }
  std::ofstream out(path, std::ios::binary);
  out << records.header;
  out.write(reinterpret_cast<const char*>(records.bytes.data()), std::ssize(records.bytes));
  if (!out.flush()) {
    throw lanefuse::IoError(
        fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  }
}

}  // namespace command
