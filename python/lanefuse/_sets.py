"""The distinct elements of an array, in the named tuples of the array API standard."""

from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._core import Array

if TYPE_CHECKING:
    from ._typing import ArrayLike


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


def unique_counts(x: "ArrayLike") -> UniqueCounts:
    """The distinct elements, rising, and how often each occurs."""
    return UniqueCounts(*_core._unique_counts(x))


def unique_inverse(x: "ArrayLike") -> UniqueInverse:
    """The distinct elements, rising, and the place among them of each element of `x`."""
    return UniqueInverse(*_core._unique_inverse(x))


def unique_all(x: "ArrayLike") -> UniqueAll:
    """What the other two give, and where each distinct element first occurs."""
    return UniqueAll(*_core._unique_all(x))
