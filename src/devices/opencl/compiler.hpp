#pragma once

#include <span>
#include <string>

#include "backend/device.hpp"
#include "devices/opencl/hardware.hpp"
#include "devices/opencl/interface.hpp"

namespace lanefuse::opencl {

/// An operation of the IR on one type, which the driver's library may or may not have.
struct Builtin {
  ir::Op op;
  DType type;

  auto operator<=>(const Builtin&) const = default;
};

/// Says which built-ins cannot be trusted.
class Library {
 public:
  virtual ~Library() = default;
  /// These are about to be asked for.
  virtual void expect(std::span<const Builtin> /*builtins*/) {}
  virtual bool lacks(Builtin /*builtin*/) { return false; }
};

/// With `is_serial`, the code needs only one item for each group. Throws CompileError.
Code to_source(ir::Function kernel, const Hardware& hardware, Library& library,
               const backend::CompileOptions& options, bool is_serial = false);

}  // namespace lanefuse::opencl
