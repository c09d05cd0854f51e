#pragma once

#include "backend/c_dialect.hpp"
#include "devices/opencl/hardware.hpp"

namespace lanefuse::opencl {

/// OpenCL C 1.1, for a kernel that has been lowered. It defines no function, since some drivers
/// cannot call one.
class Dialect final : public backend::CDialect {
 public:
  Dialect(const Hardware& hardware, int subgroup_size, bool may_unroll)
      : has_ptx_(hardware.has_ptx), subgroup_size_(subgroup_size), may_unroll_(may_unroll) {}

  std::string pointer_to(std::string_view pointee, ir::Space space) override;
  std::string vector_of(DType element, int lanes) override;
  std::string loop_hint() override;
  std::string reinterpret(DType to, const std::string& value) override;
  std::string convert(DType to, DType from, const std::string& value) override;
  std::string divide(DType type, const std::string& a, const std::string& b) override;
  std::string call(ir::Op op, DType type, backend::Operands operands) override;
  std::string special(const ir::Instruction& instruction, backend::Operands operands) override;

  /// The declarations that must stand at the top of the kernel.
  [[nodiscard]] const std::string& arrays() const { return arrays_; }

 private:
  std::string allocate(const ir::Instruction& instruction);
  std::string atomic(const ir::Instruction& instruction, backend::Operands operands);
  std::string extreme(ir::Op op, DType type, const std::string& a, const std::string& b);

  bool has_ptx_;
  int subgroup_size_;
  bool may_unroll_;
  std::string arrays_;
  int array_count_ = 0;
};

/// OpenCL C's own name for a number's type; a half is its bits.
std::string_view builtin_name(DType type);

}  // namespace lanefuse::opencl
