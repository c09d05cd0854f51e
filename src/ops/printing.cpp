#include <algorithm>
#include <cstring>
#include <ostream>

#include "api/evaluate.hpp"
#include "array/primitives.hpp"

namespace lanefuse {

using namespace api;

namespace {

constexpr std::int64_t max_whole_elements = 1000;
constexpr std::int64_t edge_elements = 3;
constexpr std::size_t line_width = 80;
constexpr std::string_view opening = "array(";

std::string format_element(DType type, ir::Bits bits) {
  if (type == bool_) return bits != 0 ? "true" : "false";
  if (is_unsigned_integer(type)) return fmt::format("{}", bits);
  if (is_signed_integer(type)) return fmt::format("{}", ir::integer_value(type, bits));
  const double value = ir::float_value(type, bits);
  if (value != value) return "nan";
  return fmt::format("{:.{}g}", value, type == float16 ? 4 : type == float32 ? 6 : 12);
}

/// The two edges of an axis, as one strided view with an extra axis of two.
Value edges(const Value& value, int axis) {
  graph::IndexMap map = graph::IndexMap::identity(value.rank());
  Shape shape = value.shape();
  map.axes.insert(map.axes.begin() + axis, {axis, shape[axis] - edge_elements});
  shape[axis] = edge_elements;
  Shape joined = shape;
  joined[axis] *= 2;
  shape.insert(shape.begin() + axis, 2);
  return graph::reshape(graph::view(value, shape, std::move(map)), joined);
}

class Printer {
 public:
  Printer(const Call& call, Value value) : full_(value.shape()) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (graph::element_count(full_) > max_whole_elements && full_[axis] > 2 * edge_elements) {
        value = edges(value, axis);
      }
    }
    shown_ = value.shape();
    const DType type = value.dtype();
    std::vector<std::byte> bytes(graph::element_count(shown_) * itemsize(type));
    read_elements(call, value, type, bytes.data());
    for (std::size_t at = 0; at < bytes.size(); at += itemsize(type)) {
      ir::Bits bits = 0;
      std::memcpy(&bits, &bytes[at], itemsize(type));
      width_ = std::max(width_, elements_.emplace_back(format_element(type, bits)).size());
    }
  }

  std::string print() {
    text_ = opening;
    if (elements_.empty()) return text_ + "[], shape=" + to_string(full_);
    print_axis(0);
    return shown_ == full_ ? text_ : text_ + ", shape=" + to_string(full_);
  }

 private:
  void print_axis(std::size_t axis) {
    if (axis == shown_.size()) {
      text_ += fmt::format("{:>{}}", elements_[next_++], width_);
      return;
    }
    text_ += '[';
    for (std::int64_t position = 0; position < shown_[axis]; ++position) {
      if (position > 0) separate(axis);
      if (position == edge_elements && shown_[axis] != full_[axis]) {
        text_ += "...";
        separate(axis);
      }
      print_axis(axis + 1);
    }
    text_ += ']';
  }

  void separate(std::size_t axis) {
    const std::size_t column = text_.size() - (text_.rfind('\n') + 1);
    const std::size_t depth = shown_.size() - 1 - axis;
    text_ += ',';
    if (depth == 0 && column + width_ + 3 <= line_width) {
      text_ += ' ';
    } else {
      text_ += std::string(depth > 1 ? 2 : 1, '\n') + std::string(opening.size() + axis + 1, ' ');
    }
  }

  Shape full_;
  Shape shown_;
  std::vector<std::string> elements_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
  std::string text_;
};

}  // namespace

std::string to_string(const Array& array, Caller caller) {
  const Call call{"print", caller};
  const Value value = unwrap(call, Array(array));
  evaluate_for_read(call, unwrap_stored(call, Array(array)));
  return fmt::format("{}, dtype={}{})", Printer(call, value).print(), to_string(value.dtype()),
                     array.is_sparse() ? fmt::format(", sparse, nnz={}", array.nnz()) : "");
}

std::ostream& operator<<(std::ostream& out, const Array& array) {
  return out << to_string(array, Caller());
}

}  // namespace lanefuse
