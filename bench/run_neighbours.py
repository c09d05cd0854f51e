"""Times the Cell and Row groups on other shapes and types, and gives each time over its floor.

Results are checked as in run.py, which can also measure the peers on any one of these variations.
"""

import argparse
import sys
from dataclasses import dataclass

import lanefuse as lf
from own import Lanefuse
from reference import TOLERANCE, Reference, inputs_of, random_inputs
from report import STREAMING
from workloads import READ_ALL, WORKLOADS, Workload

BATCH_SECONDS = 0.02


@dataclass(frozen=True)
class Variation:
    name: str
    dtype: str = "float32"
    row_factor: float = 1
    odd: bool = False


VARIATIONS = [
    Variation("odd", odd=True),
    Variation("rows/10", row_factor=0.1),
    Variation("float64", "float64"),
    Variation("uint8", "uint8"),
]


def measure(own: Lanefuse, workload: Workload, variation: Variation, bandwidth: float) -> float:
    shapes = workload.shapes(*workload.varied_size(variation.row_factor, variation.odd))
    inputs = inputs_of(workload, shapes, variation.dtype)
    ms, results = own.measure(workload, inputs, BATCH_SECONDS)
    error = Reference(workload, inputs).error(results)
    if not error <= TOLERANCE:
        sys.exit(f"\n{workload.name}, {variation.name}: the result is off by {error:.2g}")
    return float(ms / 1e3 * bandwidth / sum(x.nbytes for x in [*inputs, *results]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="by default, the fastest present")
    own = Lanefuse(parser.parse_args().device)
    gigabyte = random_inputs(READ_ALL.shapes(READ_ALL.rows, 1), "float32")
    least_ms = min(own.measure(READ_ALL, gigabyte, BATCH_SECONDS)[0] for _ in range(3))
    bandwidth = gigabyte.pop().nbytes / least_ms * 1e3
    print(f"{own.device.description}; read bandwidth {bandwidth / 1e9:,.0f} GB/s\n")
    print(f"{'workload':16}" + "".join(f"{variation.name:>9}" for variation in VARIATIONS))
    for workload in WORKLOADS:
        if workload.group not in STREAMING:
            continue
        ratios = [
            measure(own, workload, variation, bandwidth)
            for variation in VARIATIONS
            if variation.dtype != "uint8" or workload.group == "cell"
        ]
        print(f"{workload.name:16}" + "".join(f"{ratio:9.2f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    try:
        main()
    except lf.Error as error:
        sys.exit(f"error: {error}")
