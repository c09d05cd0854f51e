#pragma once

// Lays out in one block all that a launch needs besides its buffers: code, constants, copies of
// arguments, and each QPU's uniforms, scratch and local memory.

#include "devices/vc4/host/executable.hpp"
#include "devices/vc4/host/sharing.hpp"
#include "devices/vc4/machine.hpp"

namespace lanefuse::vc4 {

class Launch {
 public:
  /// Throws InvalidArgument, or CompileError.
  Launch(const Executable& executable, const backend::Grid& grid,
         std::span<const backend::Argument> arguments);

  /// Of the block.
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  /// Fills the block.
  [[nodiscard]] Job prepare(const Block& block) const;
  void show_printed(const Block& block, std::string_view device) const;

 private:
  /// A part of the block, or one of equal size for each QPU.
  struct Part {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    /// 0 if the QPUs share it.
    std::int64_t stride = 0;

    [[nodiscard]] std::uint32_t address(const Block& block, int qpu = 0) const {
      return block.address + offset + qpu * stride;
    }
  };

  Part reserve(std::int64_t bytes, bool for_each_qpu = false);
  Part reserve_for(const ir::Parameter& parameter, const backend::Argument& argument);
  void declare(Job& job, const Block& block, const Part& part, Region::Use use,
               const std::string& name) const;
  void prepare_argument(Job& job, const Block& block, std::size_t index) const;
  [[nodiscard]] std::uint32_t value_of(Uniform uniform, const Block& block, int qpu) const;

  const Executable& executable_;
  std::span<const ir::Parameter> parameters_;
  std::span<const backend::Argument> arguments_;
  std::shared_ptr<const Binary> binary_;
  Sharing sharing_;

  std::int64_t bytes_ = 0;
  Part code_;
  Part constants_;
  Part scratch_;
  Part uniforms_;
  /// One for each parameter, and then the log.
  std::vector<Part> parts_;
};

}  // namespace lanefuse::vc4
