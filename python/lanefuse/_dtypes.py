"""Element types, and what the array API standard lets one ask about them."""

import builtins
import enum
import sys
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from . import _errors

if TYPE_CHECKING:
    import numpy


class DType(enum.Enum):
    """The type of an array's elements. NumPy takes one wherever it takes a type of its own."""

    # In the order of the C++ enumeration.
    bool = "b1"
    int8 = "i1"
    int16 = "i2"
    int32 = "i4"
    int64 = "i8"
    uint8 = "u1"
    uint16 = "u2"
    uint32 = "u4"
    uint64 = "u8"
    float16 = "f2"
    float32 = "f4"
    float64 = "f8"

    @property
    def kind(self) -> str:
        """NumPy's letter: b, i, u or f."""
        return self.value[0]

    @property
    def itemsize(self) -> int:
        """The bytes that one element takes."""
        return int(self.value[1])

    @property
    def dtype(self) -> "numpy.dtype[Any]":
        """NumPy's type for the same elements."""
        import numpy

        return numpy.dtype(self.value)

    __numpy_dtype__ = dtype

    @property
    def type(self) -> "builtins.type[numpy.generic]":
        """NumPy's class for one element."""
        scalar: builtins.type[numpy.generic] = self.dtype.type
        return scalar

    def __eq__(self, other: object) -> builtins.bool:
        """As with NumPy's types, any way to write the same one is equal to it."""
        if isinstance(other, DType):
            return self is other
        try:
            return self is as_dtype(other, "==")
        except TypeError:
            return False

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"lanefuse.{self.name}"


class _HasDType(Protocol):
    @property
    def dtype(self) -> DType: ...


DTypeLike: TypeAlias = "DType | str | type | numpy.dtype[Any]"

_BUILTINS: dict[object, DType] = {bool: DType.bool, int: DType.int64, float: DType.float64}
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "",
    "numeric": "iuf",
}


def as_dtype(like: object, operation: str) -> DType:
    """Takes a DType, its name, NumPy's type, or Python's bool, int or float as NumPy does."""
    if isinstance(like, DType):
        return like
    if isinstance(like, type) and like in _BUILTINS:
        return _BUILTINS[like]
    name = like
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(like, type) and issubclass(like, numpy.generic):
        name = numpy.dtype(like).name
    elif numpy and isinstance(like, numpy.dtype):
        name = like.name
    if isinstance(name, str) and name in DType.__members__:
        return DType[name]
    if isinstance(name, str) and name in [dtype.value for dtype in DType]:
        return DType(name)
    raise _errors.TypeError(
        f"{operation}: {like!r} is not a type of element; those are {', '.join(DType.__members__)}"
    )


def _dtype_of(like: "DTypeLike | _HasDType", operation: str) -> DType:
    is_array = hasattr(like, "shape") and not isinstance(like, type)
    return as_dtype(getattr(like, "dtype", like) if is_array else like, operation)


def isdtype(dtype: DTypeLike, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether a type is of a kind such as "integral" or "real floating", or of one of several."""
    given = as_dtype(dtype, "isdtype")
    if isinstance(kind, tuple):
        return any(isdtype(given, one) for one in kind)
    if not isinstance(kind, str):
        return given is as_dtype(kind, "isdtype")
    if kind not in _KINDS:
        raise _errors.ValueError(f"isdtype: {kind!r} is none of {', '.join(_KINDS)}")
    return given.kind in _KINDS[kind]


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


class IntegerInfo(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: "DTypeLike | _HasDType", /) -> FloatInfo:
    """The limits of a floating type, or of an array's."""
    dtype = _dtype_of(type, "finfo")
    if dtype.kind != "f":
        raise _errors.TypeError(f"finfo: {dtype} is not floating; see iinfo")
    bits = 8 * dtype.itemsize
    fraction_bits = {16: 10, 32: 23, 64: 52}[bits]
    top_exponent = 2 ** (bits - fraction_bits - 2) - 1
    eps = 2.0**-fraction_bits
    largest = (2 - eps) * 2.0**top_exponent
    return FloatInfo(bits, eps, largest, -largest, 2.0 ** (1 - top_exponent), dtype)


def iinfo(type: "DTypeLike | _HasDType", /) -> IntegerInfo:
    """The limits of an integer type, or of an array's."""
    dtype = _dtype_of(type, "iinfo")
    if dtype.kind not in "iu":
        raise _errors.TypeError(f"iinfo: {dtype} is not an integer type; see finfo")
    bits = 8 * dtype.itemsize
    lowest = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
    return IntegerInfo(bits, lowest + 2**bits - 1, lowest, dtype)
