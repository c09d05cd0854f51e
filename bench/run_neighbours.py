"""Times the Cell and Row groups on other shapes and types, and gives each time over its floor.

On cpu, the time over that of the arithmetic follows in brackets, where that is the longer.
Results are checked as in run.py, which can also measure the peers on any one of these variations.
"""

import argparse
import math
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import lanefuse as lf
from own import Lanefuse
from reference import TOLERANCE, Reference, inputs_of
from report import STREAMING
from timing import median_ms
from workloads import READ_ALL, WORKLOADS, Workload

BATCH_SECONDS = 0.02
CACHED_ELEMENTS = [2**16, 2**18, 2**20]
TURNS = 3

# Measures the seconds for each byte of the inputs and results.
Timer = Callable[[], float]


@dataclass(frozen=True)
class Variation:
    name: str
    dtype: str = "float32"
    row_factor: float = 1
    odd: bool = False


VARIATIONS = [
    Variation("usual"),
    Variation("odd", odd=True),
    Variation("rows/10", row_factor=0.1),
    Variation("float64", "float64"),
    Variation("uint8", "uint8"),
]


def variations_of(workload: Workload) -> list[Variation]:
    return [each for each in VARIATIONS if each.dtype != "uint8" or workload.group == "cell"]


def checked_timer(own: Lanefuse, workload: Workload, dtype: str, size: tuple[int, int]) -> Timer:
    inputs = inputs_of(workload, workload.shapes(*size), dtype)
    call = own.prepare(workload, inputs)
    results = [np.asarray(result) for result in call()]
    error = Reference(workload, inputs).error(results)
    if not error <= TOLERANCE:
        sys.exit(f"\n{workload.name}, {dtype} {size}: the result is off by {error:.2g}")
    moved = int(sum(x.nbytes for x in [*inputs, *results]))
    return lambda: median_ms(call, own.wait, BATCH_SECONDS) / 1e3 / moved


def measure_in_cache(workload: Workload, variation: Variation) -> float:
    """The least at a few small sizes, so that neither a call's cost nor memory counts for much."""

    def size(elements: int) -> tuple[int, int]:
        is_square = workload.rows == workload.columns
        columns = math.isqrt(elements) if is_square else workload.columns
        return elements // columns, max(1, columns - variation.odd)

    own, compiled = Lanefuse("cpu"), replace(workload, compiled=True)
    return min(checked_timer(own, compiled, variation.dtype, size(n))() for n in CACHED_ELEMENTS)


def arithmetic_seconds(workload: Workload) -> list[float]:
    """For each variation and byte, if the cores shared the work perfectly."""
    command = [sys.executable, __file__, "--in-cache", workload.name]
    printed = subprocess.check_output(command, env=os.environ | {"LANEFUSE_THREADS": "1"})
    return [float(seconds) / lf.traits("cpu").compute_units for seconds in printed.split()]


def table_line(own: Lanefuse, workload: Workload, read: Timer) -> str:
    variations = variations_of(workload)
    arithmetic = arithmetic_seconds(workload) if own.name == "cpu" else [0.0] * len(variations)
    line = f"{workload.name:16}"
    for variation, least in zip(variations, arithmetic, strict=True):
        size = workload.varied_size(variation.row_factor, variation.odd)
        timer = checked_timer(own, workload, variation.dtype, size)
        # In turns, since a shared host's bandwidth drifts.
        seconds, floor = map(min, zip(*[(timer(), read()) for _ in range(TURNS)], strict=True))
        del timer
        own.device.release_unused_memory()
        over_arithmetic = f"({seconds / least:.2f})" if least > floor else ""
        line += f"{seconds / floor:7.2f} {over_arithmetic:6}"
    return line.rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="by default, the fastest present")
    parser.add_argument("--in-cache", help=argparse.SUPPRESS)
    options = parser.parse_args()
    workloads = {each.name: each for each in WORKLOADS if each.group in STREAMING}
    if options.in_cache:
        workload = workloads[options.in_cache]
        print(*(measure_in_cache(workload, variation) for variation in variations_of(workload)))
        return
    own = Lanefuse(options.device)
    read = checked_timer(own, READ_ALL, "float32", (READ_ALL.rows, 1))
    print(f"{own.device.description}; read bandwidth {1e-9 / read():,.0f} GB/s\n")
    print(f"{'workload':16}" + "       ".join(f"{variation.name:>7}" for variation in VARIATIONS))
    for workload in workloads.values():
        print(table_line(own, workload, read), flush=True)


if __name__ == "__main__":
    try:
        main()
    except lf.Error as error:
        sys.exit(f"error: {error}")
