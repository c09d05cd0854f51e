"""Tracing a function once, and replaying its kernels."""

import functools
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar, cast, overload

from . import _errors
from ._core import _Static, _Traces

_Function = TypeVar("_Function", bound=Callable[..., Any])


@overload
def compile(
    function: _Function,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
) -> _Function: ...


@overload
def compile(
    *, static_argnums: int | Iterable[int] = (), static_argnames: str | Iterable[str] = ()
) -> Callable[[_Function], _Function]: ...


def compile(
    function: Callable[..., Any] | None = None,
    /,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
) -> Callable[..., Any]:
    """Traces a function once for each combination of types, shapes and device, then replays it.

    Arguments and results are arrays, or tuples, lists, dicts and dataclasses of them. An int or a
    float arrives as an array and may change freely. Bools, strings, None and the arguments named
    static arrive as they are, and each value is traced anew. What the function captures is frozen.
    """
    positions = {static_argnums} if isinstance(static_argnums, int) else set(static_argnums)
    names = {static_argnames} if isinstance(static_argnames, str) else set(static_argnames)
    if function is None:
        return functools.partial(compile, static_argnums=positions, static_argnames=names)
    if not callable(function):
        raise _errors.TypeError(f"compile: expected a function, not {type(function).__name__}")
    if positions or names:
        positions, names = _both_ways(function, positions, names)
    traces = _Traces()
    traced = _with_advice(function)

    def compiled(*args: Any, **kwargs: Any) -> Any:
        if positions or names:
            args = tuple(_Static(arg) if k in positions else arg for k, arg in enumerate(args))
            kwargs = {name: _Static(arg) if name in names else arg for name, arg in kwargs.items()}
        return traces.call(traced, args, kwargs)

    return functools.update_wrapper(compiled, function, updated=())


def _with_advice(function: _Function) -> _Function:
    def traced(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except _errors.InvalidArgument as error:
            if "traces" in str(error) and not hasattr(error, "__notes__"):
                error.add_note(
                    "A compiled function gets its ints and floats as arrays. To use one as a "
                    "shape, an axis or a condition, name it in static_argnums or static_argnames."
                )
            raise

    return cast(_Function, traced)


def _both_ways(
    function: Callable[..., Any], positions: Collection[int], names: Collection[str]
) -> tuple[set[int], set[str]]:
    """An argument is static whether it is then passed by position or by name."""
    import inspect  # It takes longer to import than this package does.

    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        return set(positions), set(names)
    kinds = {parameter.kind for parameter in parameters}
    ordered = [one.name for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD]
    unknown: list[int | str] = [
        k
        for k in positions
        if k < 0 or (k >= len(ordered) and inspect.Parameter.VAR_POSITIONAL not in kinds)
    ]
    if inspect.Parameter.VAR_KEYWORD not in kinds:
        unknown += set(names) - {one.name for one in parameters}
    if unknown:
        raise _errors.ValueError(f"compile: the function has no parameter {unknown[0]!r}")
    pairs = [(k, name) for k, name in enumerate(ordered) if k in positions or name in names]
    return {*positions, *(k for k, _ in pairs)}, {*names, *(name for _, name in pairs)}
