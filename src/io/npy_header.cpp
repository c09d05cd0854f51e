#include "io/npy_header.hpp"

#include <bit>
#include <cctype>
#include <charconv>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "io/signatures.hpp"
#include "support/fail.hpp"
#include "support/integers.hpp"

namespace lanefuse::io {

namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::uint32_t max_header_bytes = 1 << 20;

std::string type_code(DType type) {
  const char kind = type == bool_             ? 'b'
                    : is_floating(type)       ? 'f'
                    : is_signed_integer(type) ? 'i'
                                              : 'u';
  return fmt::format("{}{}", kind, itemsize(type));
}

class DictionaryParser {
 public:
  explicit DictionaryParser(std::string_view text) : text_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    list("}", [&] {
      const std::string_view key = string();
      expect(":");
      value(key);
      keys.insert(key);
    });
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!keys.contains(key)) fail<IoError>("its header has no '{}'", key);
    }
    return header_;
  }

 private:
  [[noreturn]] void unexpected(std::string_view wanted) const {
    fail<IoError>("its header is damaged: {} was expected at character {}", wanted, at_ + 1);
  }

  bool accept(std::string_view token) {
    while (at_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[at_])) != 0) ++at_;
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(fmt::format("'{}'", token));
  }

  template <class Item>
  void list(std::string_view closing, const Item& item) {
    while (!accept(closing)) {
      item();
      if (!accept(",")) {
        expect(closing);
        return;
      }
    }
  }

  std::string_view string() {
    if (!accept("'") && !accept("\"")) unexpected("a string");
    const std::size_t end = text_.find(text_[at_ - 1], at_);
    if (end == std::string_view::npos) unexpected("a whole string");
    const std::size_t begin = std::exchange(at_, end + 1);
    return text_.substr(begin, end - begin);
  }

  void extent() {
    std::int64_t number = -1;
    const char* end = std::from_chars(text_.data() + at_, text_.data() + text_.size(), number).ptr;
    if (number < 0) unexpected("an extent");
    at_ = end - text_.data();
    accept("L");  // Python 2 wrote long integers so.
    header_.shape.push_back(number);
  }

  void element_type() {
    if (accept("[")) fail<IoError>("it holds records; save each field as an array of its own");
    const std::string_view description = string();
    std::string_view code = description;
    header_.is_byte_swapped = code.starts_with('>');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    for (int number = 0; number <= static_cast<int>(float64); ++number) {
      header_.type = static_cast<DType>(number);
      if (code == type_code(header_.type)) return;
    }
    fail<IoError>("its elements are '{}'; only bools, integers and floats of up to 64 bits load",
                  description.substr(0, 20));
  }

  void value(std::string_view key) {
    if (key == "descr") {
      element_type();
    } else if (key == "fortran_order") {
      header_.is_fortran_order = accept("True");
      if (!header_.is_fortran_order) expect("False");
    } else if (key == "shape") {
      header_.shape.clear();
      expect("(");
      list(")", [&] { extent(); });
    } else {
      fail<IoError>("its header has the unknown key '{}'", key.substr(0, 20));
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  NpyHeader header_;
};

std::string read_bytes(std::istream& in, std::size_t count) {
  std::string bytes(count, '\0');
  if (!in.read(bytes.data(), std::ssize(bytes))) fail<IoError>("it ends within its header");
  return bytes;
}

}  // namespace

NpyHeader read_npy_header(std::istream& in) {
  std::string start(magic.size(), '\0');
  in.read(start.data(), std::ssize(start));
  if (in.gcount() == 0) fail<IoError>("it is empty");
  if (start != magic) {
    if (magic.starts_with(start.substr(0, in.gcount()))) fail<IoError>("it ends within its header");
    refuse_by_signature(start);
    fail<IoError>(
        "it is not a .npy file; write one with numpy.save, or if it is a table of text, "
        "name it .csv or set .delimiter");
  }

  const int major = static_cast<unsigned char>(read_bytes(in, 2).front());
  if (major < 1 || major > 3) fail<IoError>("it has .npy format {}; formats 1 to 3 load", major);
  std::uint32_t length = 0;
  const int length_bytes = major == 1 ? 2 : 4;
  read_bytes(in, length_bytes).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > max_header_bytes) {
    fail<IoError>("its header claims to be {} bytes long, and the limit is {} MiB", length,
                  max_header_bytes >> 20);
  }
  const std::string dictionary = read_bytes(in, length);
  // The header would still parse, but every element would be read a byte early.
  if (dictionary.ends_with('\r')) {
    fail<IoError>("its line endings were converted, as if it were text; copy it again as binary");
  }
  NpyHeader header = DictionaryParser(dictionary).parse();
  header.bytes = std::ssize(magic) + 2 + length_bytes + length;
  return header;
}

std::string format_npy_header(DType type, const Shape& shape) {
  constexpr int alignment = 64;
  constexpr int prefix_bytes = 10;
  std::string dictionary =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  itemsize(type) == 1 ? '|' : '<', type_code(type),
                  fmt::join(shape.begin(), shape.end(), ", "), shape.size() == 1 ? "," : "");
  const std::int64_t length =
      round_up(prefix_bytes + std::ssize(dictionary) + 1, alignment) - prefix_bytes;
  dictionary.resize(length - 1, ' ');
  const std::string version_and_length = {1, 0, static_cast<char>(length),
                                          static_cast<char>(length >> 8)};
  return std::string(magic) + version_and_length + dictionary + '\n';
}

}  // namespace lanefuse::io
