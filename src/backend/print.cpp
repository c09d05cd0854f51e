#include "backend/print.hpp"

#include <fmt/core.h>

namespace lanefuse::backend {

std::string spell_lane(ir::Type type, ir::Bits bits) {
  if (type.is_pointer()) return fmt::format("{:#x}", bits);
  if (type.is_bool()) return bits != 0 ? "true" : "false";
  if (type.is_float()) return fmt::format("{:g}", ir::float_value(type.element, bits));
  if (type.is_signed()) return std::to_string(ir::integer_value(type.element, bits));
  return std::to_string(bits);
}

std::string expand_print(std::string_view text, std::span<const ir::Type> operands,
                         FunctionRef<std::string(std::size_t, int)> spell_lane) {
  std::string expanded;
  for (std::size_t operand = 0; operand < operands.size(); ++operand) {
    const std::size_t hole = text.find("{}");
    if (hole == std::string_view::npos) break;
    expanded += text.substr(0, hole);
    text.remove_prefix(hole + 2);
    const ir::Type type = operands[operand];
    if (type.is_vector()) expanded += '(';
    for (int lane = 0; lane < type.lanes; ++lane) {
      if (lane > 0) expanded += ", ";
      expanded += spell_lane(operand, lane);
    }
    if (type.is_vector()) expanded += ')';
  }
  return expanded += text;
}

}  // namespace lanefuse::backend
