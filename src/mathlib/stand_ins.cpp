#include "mathlib/stand_ins.hpp"

#include "mathlib/elementary.hpp"
#include "support/fail.hpp"

namespace lanefuse::mathlib {

using namespace lang;

bool has_stand_in(ir::Op op, DType type) {
  return type == float32 && float32_function(op) != nullptr;
}

ir::Function stand_in(ir::Op op, DType type) {
  ensure(has_stand_in(op, type), "a stand-in that does not exist");
  return record(std::string(info(op).name),
                [&] { return std::vector{float32_function(op)(parameter(type, {})).value()}; });
}

}  // namespace lanefuse::mathlib
