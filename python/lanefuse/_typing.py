"""The names that signatures use for what an argument may be."""

from collections.abc import Sequence
from typing import Any, Protocol, SupportsIndex, TypeAlias

from ._core import Array, Device
from ._dtypes import DTypeLike as DTypeLike


class _SupportsArray(Protocol):
    def __array__(self) -> Any: ...


class _SupportsDlpack(Protocol):
    def __dlpack_device__(self) -> Any: ...


ArrayLike: TypeAlias = Array | float | Sequence[Any] | _SupportsArray | _SupportsDlpack
AxesLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
DeviceLike: TypeAlias = Device | str
ShapeLike: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
