"""Measures loading tables beside numpy.loadtxt, and large .npy files beside numpy.load."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from run_scans import output_of

# A second copy would make it 2.
MOST_MEMORY_OVER_ARRAY = 1.1


@dataclass
class Case:
    title: str
    path: Path
    peer: Callable[[], Any]
    dtype: str = "float64"
    columns: list[str] = field(default_factory=list)


def tables(folder: Path, cells: int) -> Iterator[Case]:
    generator = np.random.default_rng(0)
    reals = generator.normal(50, 100, (cells // 10, 10))
    pixels = generator.integers(0, 256, (cells // 784, 784))
    pixels[generator.random(pixels.shape) < 0.8] = 0

    def saved(
        title: str,
        values: Any,
        form: str,
        name: str = "table.csv",
        delimiter: str = ",",
        dtype: str = "float64",
    ) -> Case:
        path = folder / name
        np.savetxt(path, values, form, delimiter)
        return Case(title, path, partial(np.loadtxt, path, dtype, delimiter=delimiter), dtype)

    yield saved("10 columns of 19 digits, spaces", reals, "%.18e", "table.txt", " ")
    yield saved("10 columns of 2 decimals", reals, "%.2f")
    yield saved("the same as float32, tabs", reals, "%.2f", "table.tsv", "\t", "float32")
    yield saved("the same, gzip", reals, "%.2f", "table.csv.gz")
    yield saved("1 column of 6 decimals", reals.ravel(), "%.6f")
    yield saved("784 columns of pixels, mostly 0", pixels, "%d")
    yield saved("the same as int64", pixels, "%d", dtype="int64")
    yield saved("10 columns of 9 digits as int64", reals * 1e6, "%d", dtype="int64")

    path = folder / "table.csv"
    np.savetxt(path, reals[:, :3], '"Lee, J",2024-01-31,%.2f,%.2f,"%.4f"', header="n,d,x,y,z")
    peer = partial(np.loadtxt, path, delimiter=",", quotechar='"', usecols=(2, 3, 4))
    yield Case("3 of 5 columns, header, quotes", path, peer, columns=["x", "y", "z"])


def arrays(folder: Path, size: int) -> Iterator[Case]:
    x = np.random.default_rng(0).random((size // 4 // 1000, 1000), np.float32)
    path = folder / "array.npy"
    for title, values in (("C order", x), ("Fortran order", x.T), ("big-endian", x.astype(">f4"))):
        np.save(path, values)
        yield Case(title, path, partial(np.load, path), "float32")
    path.unlink()
    archive = folder / "array.npz"
    np.savez(archive, x=x)
    yield Case("in a `.npz`", archive, lambda: np.load(archive)["x"], "float32")


@dataclass
class Costs:
    """Each is the least over the repeats; times are (wall, CPU) in seconds."""

    own: Any
    peer: Any
    memory_over_array: float

    def cells(self) -> str:
        times = (f"{1e3 * wall:,.0f} ({1e3 * cpu:,.0f})" for wall, cpu in (self.own, self.peer))
        wall, cpu = self.own / self.peer
        return f"{' | '.join(times)} | {wall:.2f}x ({cpu:.2f}x) | {self.memory_over_array:.2f}x |"


def measure(runner: Path, case: Case, repeats: int) -> Costs:
    own, peer = [], []
    for _ in range(repeats):
        *costs, total = map(float, output_of(runner, case.path, case.dtype, *case.columns).split())
        own.append(costs)
        wall, cpu = time.perf_counter(), time.process_time()
        values = case.peer()
        peer.append((time.perf_counter() - wall, time.process_time() - cpu))
        if not math.isclose(total, values.sum(dtype=np.float64), rel_tol=1e-9):
            sys.exit(f"{case.title}: Lanefuse and NumPy read different values")
        size = values.nbytes
        del values
    least = np.min(own, axis=0)
    return Costs(least[:2], np.min(peer, axis=0), least[2] / size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", type=Path, default=Path("build/bin/bench_files"))
    parser.add_argument("--cells", type=int, default=2_000_000, help="in a table; 0 for none")
    parser.add_argument("--bytes", type=int, default=10**9, help="in an array; 0 for none")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    missed = []
    print(f"NumPy {np.__version__}; milliseconds of wall time (and of CPU time)")
    columns = "| Ratio | Peak memory over the array's |\n|---|--:|--:|--:|--:|"
    with tempfile.TemporaryDirectory() as folder:
        print("\n| Table | Lanefuse | `numpy.loadtxt`", columns)
        for case in tables(Path(folder), options.cells) if options.cells else ():
            costs = measure(options.runner, case, options.repeats)
            print(f"| {case.title} | {costs.cells()}", flush=True)
            if costs.own[1] > costs.peer[1]:
                missed.append(f"{case.title}: slower than numpy.loadtxt")
        print("\n| Array | Lanefuse | `numpy.load`", columns)
        for case in arrays(Path(folder), options.bytes) if options.bytes else ():
            costs = measure(options.runner, case, options.repeats)
            print(f"| {case.title} | {costs.cells()}", flush=True)
            if costs.memory_over_array > MOST_MEMORY_OVER_ARRAY:
                missed.append(f"{case.title}: more memory than the array needs")
    if missed:
        sys.exit("\n".join(["\nTargets missed:", *missed]))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)  # The program has said why.
