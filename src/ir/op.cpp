#include "ir/op.hpp"

namespace lanefuse::ir {

std::span<const OpInfo> all_ops() {
  constexpr int any = OpInfo::any;
  static constexpr OpInfo table[] = {
#define LANEFUSE_OP(enumerator, name, operands, rule, properties) \
  {Op::enumerator, name, operands, Rule::rule, properties},
#include "ir/ops.def"
#undef LANEFUSE_OP
  };
  return table;
}

}  // namespace lanefuse::ir
