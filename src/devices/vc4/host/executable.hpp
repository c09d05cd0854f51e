#pragma once

#include <map>
#include <mutex>

#include "backend/print_log.hpp"
#include "devices/vc4/host/serialise.hpp"

namespace lanefuse::vc4 {

/// What is read through a TMU must not be written in the same launch, so there is a variant of the
/// code for each way in which arguments have overlapped.
class Executable final : public backend::Executable {
 public:
  Executable(const ir::Function& kernel, Compiled compiled);

  [[nodiscard]] int max_group_size() const override;
  [[nodiscard]] const ir::Function& kernel() const { return kernel_; }
  [[nodiscard]] const backend::PrintLog& prints() const { return prints_; }
  /// May compile it. Throws CompileError.
  [[nodiscard]] std::shared_ptr<const Binary> variant_for(
      std::span<const backend::Argument> arguments) const;

 private:
  ir::Function kernel_;
  backend::CompileOptions options_;
  backend::PrintLog prints_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<int>, std::shared_ptr<const Binary>> variants_;
};

}  // namespace lanefuse::vc4
