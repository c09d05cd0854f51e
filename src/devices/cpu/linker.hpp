#pragma once

#include <memory>
#include <string_view>

#include "devices/cpu/abi.hpp"

namespace lanefuse::cpu {

/// Puts object code into executable memory.
class Linker {
 public:
  /// Its memory is freed with its last reference, which may outlive the Linker.
  struct Code {
    Entry entry = nullptr;
  };

  /// Throws DeviceUnavailable.
  Linker();

  /// Throws CompileError.
  [[nodiscard]] std::shared_ptr<const Code> link(std::string_view object) const;

 private:
  class Session;
  std::shared_ptr<Session> session_;
};

}  // namespace lanefuse::cpu
