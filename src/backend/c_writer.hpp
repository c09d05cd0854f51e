#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fmt/core.h>

#include "backend/c_expressions.hpp"

namespace lanefuse::backend {

/// A value in C: a name or a literal for each lane.
using Lanes = std::vector<std::string>;

/// The statements of a kernel's body, as they are written.
class CWriter {
 public:
  CWriter(CDialect& dialect, int address_bits)
      : dialect(dialect), expressions(dialect), address_bits(address_bits) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text.append(2 * depth, ' ');
    text += fmt::format(format, std::forward<Args>(args)...);
    text += '\n';
  }

  std::string new_name() { return fmt::format("v{}", names_++); }

  /// Gives `expression` a name.
  std::string define(ir::Type type, std::string_view expression) {
    std::string name = new_name();
    line("{} {} = {};", expressions.type_name(type), name, expression);
    return name;
  }

  CDialect& dialect;
  const CExpressions expressions;
  const int address_bits;
  std::string text;
  int depth = 1;

 private:
  int names_ = 0;
};

}  // namespace lanefuse::backend
