"""Counter-based random numbers: the same key gives the same array, on the key's device."""

from ._core._random import *  # noqa: F403
