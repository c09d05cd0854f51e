#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

#include <lanefuse/export.hpp>

namespace lanefuse {

/// The base of everything Lanefuse throws.
struct LANEFUSE_API Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A call was given something it cannot use. Thrown at the call; nothing has changed.
struct LANEFUSE_API InvalidArgument : Error {
  using Error::Error;
};

/// Shapes do not fit together, or do not fit the operation.
struct LANEFUSE_API ShapeError : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// An element type does not suit the operation, or a fraction is given for an integer.
struct LANEFUSE_API TypeError : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// A host number is out of the range of the type that it must take.
struct LANEFUSE_API OverflowError : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// A host index or an axis is out of range.
struct LANEFUSE_API IndexError : InvalidArgument {
  using InvalidArgument::InvalidArgument;
};

/// A file cannot be read or written, or is not in the expected format.
struct LANEFUSE_API IoError : Error {
  explicit IoError(const std::string& message, std::error_code code = {})
      : Error(message), code(code) {}

  /// Why the system refused; none if the fault is in the file's contents.
  std::error_code code;
};

/// A kernel is malformed, or a device cannot compile it.
struct LANEFUSE_API CompileError : Error {
  using Error::Error;
};

/// The requested device is not present; the message says why.
struct LANEFUSE_API DeviceUnavailable : Error {
  using Error::Error;
};

/// A device has too little free memory. It stays usable, and the work can be retried.
struct LANEFUSE_API OutOfMemory : Error {
  using Error::Error;
};

/// `check` or `vc4-sim` found a fault in a kernel. Thrown at the next read or synchronisation.
struct LANEFUSE_API KernelFault : Error {
  using Error::Error;
};

/// A fault, a fork or the end of `main` has left the device unusable for the rest of the process.
struct LANEFUSE_API DeviceLost : Error {
  using Error::Error;
};

/// A `ScopedInterruption` asked for the work to stop.
struct LANEFUSE_API Interrupted : Error {
  using Error::Error;
};

/// A bug in Lanefuse itself.
struct LANEFUSE_API InternalError : Error {
  using Error::Error;
};

}  // namespace lanefuse
