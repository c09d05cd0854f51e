"""The array API standard's inspection namespace."""

from typing import Any

from ._core import Device, default_device, devices
from ._core import device as open_device
from ._dtypes import DType, isdtype

_MOST_AXES = 32


class __array_namespace_info__:
    """What this namespace and its devices can do."""

    def capabilities(self) -> dict[str, Any]:
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MOST_AXES,
        }

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        return devices()

    def default_dtypes(self, *, device: Device | str | None = None) -> dict[str, DType]:
        index = DType.int64 if open_device(device).supports(DType.int64) else DType.int32
        return {"real floating": DType.float32, "integral": index, "indexing": index}

    def dtypes(
        self, *, device: Device | str | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Those of the standard's types that the device has, which leaves out float16."""
        supports = open_device(device).supports
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype is not DType.float16
            and supports(dtype)
            and (kind is None or isdtype(dtype, kind))
        }
