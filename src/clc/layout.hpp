#pragma once

#include <cstdint>
#include <vector>

#include "ir/type.hpp"

namespace lanefuse::clc {

/// A C type as the IR needs it. A union is an array of words.
struct Layout {
  struct Field {
    std::int64_t offset;
    const Layout* layout;
  };
  enum class Kind : std::uint8_t { Value, Array, Record };

  Kind kind = Kind::Value;
  std::int64_t bytes = 0;
  /// Value: a number, a vector or a pointer.
  ir::Type type;
  /// Array: what it repeats.
  const Layout* element = nullptr;
  std::vector<Field> fields;

  [[nodiscard]] bool is_value() const { return kind == Kind::Value; }
};

}  // namespace lanefuse::clc
