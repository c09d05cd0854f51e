#pragma once

#include "backend/c_expressions.hpp"
#include "backend/device.hpp"
#include "devices/cuda/geometry.hpp"

namespace lanefuse::cuda {

/// CUDA C for one kernel. It collects the arrays that the kernel's `alloc`s need.
class Dialect final : public backend::CDialect {
 public:
  Dialect(const Geometry& geometry, int architecture, const backend::CompileOptions& options)
      : geometry_(geometry),
        architecture_(architecture),
        may_unroll_(!options.prescheduled),
        fast_math_(options.fast_math) {}

  std::string pointer_to(std::string_view pointee, ir::Space space) override;
  std::string vector_of(DType element, int lanes) override;
  std::string loop_hint() override { return may_unroll_ ? "" : "#pragma unroll 1"; }
  std::string reinterpret(DType to, const std::string& value) override;
  std::string convert(DType to, DType from, const std::string& value) override;
  std::string divide(DType type, const std::string& a, const std::string& b) override;
  std::string call(ir::Op op, DType type, backend::Operands operands) override;
  std::string special(const ir::Instruction& instruction, backend::Operands operands) override;

  /// Declarations for the top of the file, and for the top of the kernel.
  [[nodiscard]] const std::string& constant_arrays() const { return constant_arrays_; }
  [[nodiscard]] const std::string& kernel_arrays() const { return kernel_arrays_; }
  /// The local arrays that did not fit in static shared memory take the start of `dynamic_local`.
  [[nodiscard]] std::int64_t dynamic_local_bytes() const { return dynamic_local_bytes_; }

 private:
  [[nodiscard]] std::string extreme(ir::Op op, DType type, backend::Operands operands) const;
  std::string allocate(const ir::Instruction& instruction);
  std::string print(const ir::Instruction& instruction, backend::Operands operands);

  const Geometry& geometry_;
  int architecture_;
  bool may_unroll_;
  bool fast_math_;
  backend::CExpressions expressions_{*this};
  std::string constant_arrays_;
  std::string kernel_arrays_;
  int arrays_ = 0;
  std::int64_t static_local_bytes_ = 0;
  std::int64_t dynamic_local_bytes_ = 0;
};

}  // namespace lanefuse::cuda
