#pragma once

#include <functional>

#include "backend/print_log.hpp"
#include "devices/opencl/interface.hpp"
#include "devices/opencl/program.hpp"
#include "devices/opencl/queue.hpp"

namespace lanefuse::opencl {

class Executable final : public backend::Executable {
 public:
  using MakeSerial = std::function<std::unique_ptr<Executable>()>;

  /// `kernel` is as it was before any pass. `make_serial` is for groups that the driver refuses.
  Executable(Queue& queue, const ir::Function& kernel, Interface interface, Program program,
             MakeSerial make_serial = {});

  [[nodiscard]] int max_group_size() const override { return max_group_size_; }
  void launch(const backend::Grid& grid, std::span<const backend::Argument> arguments) const;

 private:
  class Launch;

  void require_possible(const backend::Grid& grid,
                        std::span<const backend::Argument> arguments) const;
  [[nodiscard]] bool takes(Slot::Source source) const;

  Queue& queue_;
  std::string name_;
  std::vector<ir::Parameter> parameters_;
  int pointer_bytes_;
  Interface interface_;
  Program program_;
  backend::PrintLog prints_;
  Owned<cl_mem> constants_;
  int max_group_size_;
  MakeSerial make_serial_;
  /// Guarded by the queue's lock on launches.
  mutable std::unique_ptr<Executable> serial_;
};

}  // namespace lanefuse::opencl
