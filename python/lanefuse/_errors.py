"""The exceptions. Each is a lanefuse.Error, and also what NumPy would raise in its place."""

import builtins
import functools
import os
from typing import Any


class Error(Exception):
    """The base of everything that Lanefuse raises."""


class InvalidArgument(Error):
    """A call was given something it cannot use. Nothing has changed."""


class ValueError(InvalidArgument, builtins.ValueError):
    """An argument is of a suitable type, but its value does not suit the operation."""


class ShapeError(ValueError):
    """Shapes do not fit together, or do not fit the operation."""


class TypeError(InvalidArgument, builtins.TypeError):
    """An element type or a Python object does not suit the operation."""


class OverflowError(InvalidArgument, builtins.OverflowError):
    """A Python number is out of the range of the type that it must take."""


class IndexError(InvalidArgument, builtins.IndexError):
    """An index is out of range, or is nothing that can index."""


class AxisError(IndexError, ValueError):
    """An axis is out of range, or is named twice."""


class BufferError(ValueError, builtins.BufferError):
    """Memory cannot be shared as asked. The standard wants a ValueError where copy=False fails."""


class IoError(Error, OSError):
    """A file cannot be read or written.

    If the system refused, it is also a FileNotFoundError or its like, and has an errno. If the
    contents are at fault, it is also a ValueError.
    """

    def __str__(self) -> str:
        return str(self.args[0]) if self.args else ""

    def __reduce__(self) -> tuple[Any, ...]:
        return io_error, (str(self), self.errno or 0)


class CompileError(Error, RuntimeError):
    """A kernel is malformed, or a device cannot compile it."""


class DeviceUnavailable(Error, RuntimeError):
    """The requested device is not present; the message says why."""


class OutOfMemory(Error, MemoryError):
    """A device has too little free memory. It stays usable, and the work can be retried."""


class KernelFault(Error, RuntimeError):
    """The check or vc4-sim device found a fault in a kernel."""


class DeviceLost(Error, RuntimeError):
    """A fault has left the device unusable for the rest of the process."""


class InternalError(Error, RuntimeError):
    """A bug in Lanefuse itself."""


@functools.cache
def _io_error_that_is(builtin: type[Exception]) -> type[IoError]:
    if builtin is OSError:
        return IoError
    return type("IoError", (IoError, builtin), {"__module__": IoError.__module__})


def io_error(message: str, errno: int) -> IoError:
    """The IoError for a system's error number, or for bad contents if that is 0."""
    builtin: Any = type(OSError(errno, os.strerror(errno))) if errno else builtins.ValueError
    error = _io_error_that_is(builtin)(message)
    error.errno = errno or None
    return error
