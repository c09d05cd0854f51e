"""Reverse-mode gradients. A gradient is a lazy array: it fuses, compiles and differentiates."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from . import _errors
from ._core import Array, _Derivation


def grad(function: Callable[..., Array], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """A function that gives the gradient of `function`, whose result is one floating number.

    It is with respect to the argument at `argnums`: an array, or a tuple, list, dict or dataclass
    of them. The gradient has the same form. Several positions give a tuple.
    """
    both = _differentiated("grad", function, argnums)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        return both(*args, **kwargs)[1]

    return _named_after(function, gradient)


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but it gives (result, gradient).

    `function` may return a tuple, whose first item is differentiated.
    """
    return _named_after(function, _differentiated("value_and_grad", function, argnums))


def vjp(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Calls `function`, and gives (result, pullback).

    The pullback takes a cotangent with the form of the result. It gives that of the only argument,
    or a tuple of one for each.
    """
    if len(arguments) == 1:
        derivation = _Derivation("vjp", lambda one: function(*one), arguments, ())
        return derivation.result(), lambda cotangent: derivation.pull_back(cotangent)[0]
    derivation = _Derivation("vjp", lambda several: function(*several), arguments, ())
    return derivation.result(), derivation.pull_back


def _named_after(function: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    """Keeps the signature, by which `compile` finds static arguments."""
    return functools.update_wrapper(wrapper, function, assigned=("__name__",), updated=())


def _differentiated(
    operation: str, function: Callable[..., Any], argnums: int | Sequence[int]
) -> Callable[..., tuple[Any, Any]]:
    if not callable(function):
        raise _errors.TypeError(f"{operation}: expected a function, not {type(function).__name__}")
    positions = (argnums,) if isinstance(argnums, int) else tuple(argnums)

    def both(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        _check_positions(operation, positions, len(args))
        result: Any = None

        def loss(watched: tuple[Any, ...]) -> Array:
            nonlocal result
            given = list(args)
            for position, argument in zip(positions, watched, strict=True):
                given[position] = argument
            result = function(*given, **kwargs)
            return _loss_in(operation, result)

        gradients = _Derivation(
            operation, loss, tuple(args[k] for k in positions), args
        ).gradients()
        return result, gradients[0] if isinstance(argnums, int) else gradients

    return both


def _check_positions(operation: str, positions: tuple[int, ...], count: int) -> None:
    for position in positions:
        if not -count <= position < count:
            raise _errors.TypeError(
                f"{operation}: argument {position} is to be differentiated by, but {count} are "
                "passed by position"
            )
    if len({position % count for position in positions}) < len(positions):
        raise _errors.ValueError(f"{operation}: argnums names an argument twice")


def _loss_in(operation: str, result: object) -> Array:
    has_more = operation == "value_and_grad" and isinstance(result, tuple) and len(result) > 0
    loss = result[0] if has_more else result  # type: ignore[index]
    if not isinstance(loss, Array):
        advice = "; value_and_grad takes a tuple" if isinstance(loss, tuple) else ""
        raise _errors.TypeError(
            f"{operation}: the function returns {type(loss).__name__}, not an Array{advice}"
        )
    return loss
