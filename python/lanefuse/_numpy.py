"""What NumPy's functions do with an Array.

Element-wise functions and `@` stay lazy and on the device. Any other function gets copies on the
host, and returns what it does for those.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy

from . import _core, _errors
from ._core import Array

_SAME_NAME = {name: name for name in dir(_core) if isinstance(vars(numpy).get(name), numpy.ufunc)}
_OTHER_NAME = {
    "absolute": "abs",
    "power": "pow",
    "rint": "round",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
} | {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")}

_UFUNCS: dict[object, Callable[..., Array]] = {
    getattr(numpy, theirs): getattr(_core, ours)
    for theirs, ours in (_SAME_NAME | _OTHER_NAME).items()
}


def __array_ufunc__(ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    if any(map(_has_own_rules, inputs)):
        return NotImplemented
    if method == "at":
        _refuse_as_destination(ufunc, inputs[0])
    if ufunc in _UFUNCS and method == "__call__" and not keywords and all(map(_is_plain, inputs)):
        try:
            # This is also how `a * x` arrives, which must have the type of `x * a`.
            if isinstance(inputs[0], numpy.ndarray | numpy.generic):
                return _UFUNCS[ufunc](*inputs)
            return _UFUNCS[ufunc](*_converted_as_numpy_would(ufunc, inputs))
        except (TypeError, OverflowError):
            pass  # NumPy has more types, and words the error if it too refuses.
    return _on_host(getattr(ufunc, method), inputs, keywords)


def __array_function__(
    function: Callable[..., Any], types: object, args: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    if any(map(_has_own_rules, args)):
        return NotImplemented
    if function in (numpy.shape, numpy.ndim) and args:
        return getattr(args[0], function.__name__)
    for position, name in _destinations(function):
        _refuse_as_destination(
            function, args[position] if position < len(args) else keywords.get(name)
        )
    return _on_host(function, args, keywords)


_WRITERS = (
    numpy.copyto,
    numpy.put,
    numpy.putmask,
    numpy.place,
    numpy.put_along_axis,
    numpy.fill_diagonal,
)
_PARAMETERS_IN_C = {"copyto": "dst", "putmask": "a", "dot": "a b out", "concatenate": "a axis out"}


@functools.cache
def _destinations(function: Callable[..., Any]) -> list[tuple[int, str]]:
    """The position and name of each parameter that it writes to and that has a position."""
    try:
        parameters = inspect.signature(function).parameters.values()
        names = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    except ValueError:  # Older releases give none for their functions in C.
        names = _PARAMETERS_IN_C.get(function.__name__, "").split()
    writes_first = function in _WRITERS
    return [(k, name) for k, name in enumerate(names) if name == "out" or (k == 0 and writes_first)]


def _has_own_rules(operand: object) -> bool:
    """Such as a Dask array, which then takes the Array as an operand of its own."""
    return hasattr(type(operand), "__array_ufunc__") and not isinstance(
        operand, Array | numpy.ndarray
    )


def _is_plain(operand: object) -> bool:
    """A subclass, such as a masked array, means more than its elements."""
    return type(operand) is numpy.ndarray or not isinstance(operand, numpy.ndarray)


def _converted_as_numpy_would(ufunc: Any, inputs: tuple[Any, ...]) -> list[Array]:
    device = next(x.device for x in inputs if isinstance(x, Array))
    operands = [
        x if isinstance(x, Array) or type(x) in (int, float) else numpy.asarray(x) for x in inputs
    ]
    given = [numpy.dtype(x.dtype) if hasattr(x, "dtype") else type(x) for x in operands]
    *types, _ = ufunc.resolve_dtypes((*given, None))
    return [
        _core.asarray(x, dtype, device=None if isinstance(x, Array) else device)
        for x, dtype in zip(operands, types, strict=True)
    ]


def _refuse_as_destination(function: Any, target: object) -> None:
    if isinstance(target, tuple):
        for one in target:
            _refuse_as_destination(function, one)
    elif isinstance(target, Array):
        raise _errors.TypeError(
            f"numpy.{function.__name__} cannot write into an Array; assign its result instead"
        )


def _on_host(function: Callable[..., Any], args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    _refuse_as_destination(function, keywords.get("out"))
    return function(*_copied(args), **{name: _copied(value) for name, value in keywords.items()})


def _copied(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_copied, value))
    return numpy.asarray(value) if isinstance(value, Array) else value
