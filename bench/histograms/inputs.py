"""The formulas of case.hpp, for NumPy and PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any

SATURATION = (1 << 24) - 1
NO_MAXIMUM = -1
KEY_STREAM, OCTAVE_STREAM, VALUE_STREAM = 0x1234_5678, 0x5678_9ABC, 0x9ABC_DEF0
WORD = 0xFFFF_FFFF


@dataclass(frozen=True)
class Case:
    operator: str
    keys: str
    bins: int

    def __str__(self) -> str:
        return f"{self.operator} {self.keys} {self.bins}"


def random_bits(positions: Array, stream: int) -> Array:
    """In int64, since PyTorch has no arithmetic on uint32."""
    x = (positions + stream) & WORD
    x = ((x ^ (x >> 16)) * 0x85EB_CA6B) & WORD
    x = ((x ^ (x >> 13)) * 0xC2B2_AE35) & WORD
    return x ^ (x >> 16)


class Inputs:
    """Makes keys and values wherever `positions`, an int64 count from 0, is."""

    def __init__(self, positions: Array, convert: Callable[[Array, str], Array]) -> None:
        self._convert = convert
        self._key_bits = random_bits(positions, KEY_STREAM)
        self._octave_bits = random_bits(positions, OCTAVE_STREAM)
        bits = random_bits(positions, VALUE_STREAM)
        self._values = {
            "count": None,
            "add": convert(bits >> 8, "float32") * 2.0**-24,
            "saturating": convert((bits >> 30) + 1, "int32"),
            "argmax": convert(bits >> 8, "int32"),
        }
        self._last_keys: tuple[tuple[str, int], Array] = (("", 0), None)

    def of(self, case: Case) -> tuple[Array, Array]:
        if self._last_keys[0] != (case.keys, case.bins):
            keys = self._convert(self._keys(case), "uint8" if case.keys == "bytes" else "int32")
            self._last_keys = (case.keys, case.bins), keys
        return self._last_keys[1], self._values[case.operator]

    def _keys(self, case: Case) -> Array:
        if case.keys == "zipf":
            first = (1 << (self._octave_bits % case.bins.bit_length())) - 1
            return (first + (self._key_bits & first)) % case.bins
        spacing = 63 if case.keys == "rf63" else 1
        return self._key_bits % max(1, case.bins // spacing) * spacing
