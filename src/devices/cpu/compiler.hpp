#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "devices/cpu/abi.hpp"
#include "devices/cpu/target.hpp"

namespace llvm {
class TargetMachine;
}

namespace lanefuse::cpu {

inline constexpr int max_group_size = 1024;

struct MachineCode {
  ScratchNeeds scratch;
  std::string bytes;
};

/// Turns kernels into machine code for any target, whatever the host.
class Compiler {
 public:
  enum class Output { Object, Assembly, LlvmIr };

  /// Throws DeviceUnavailable if LLVM was built without the target.
  explicit Compiler(Target target);
  ~Compiler();

  /// Everything besides IR and options that decides the code.
  [[nodiscard]] std::string identity() const;
  MachineCode compile(ir::Function kernel, const backend::CompileOptions& options,
                      Output output = Output::Object);

 private:
  using Machine = std::unique_ptr<llvm::TargetMachine>;

  Machine take_machine();
  MachineCode generate(const ir::Function& kernel, bool fast_math, Output output);

  Target target_;
  std::mutex mutex_;
  /// A machine serves one compilation at a time, and is too dear to make for each.
  std::vector<Machine> idle_machines_;
};

}  // namespace lanefuse::cpu
