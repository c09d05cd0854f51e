"""Measures cumulative sums and stable sorts of float32 beside CUB, PyTorch and NumPy."""

import argparse
import importlib.util
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from timing import median_ms


@dataclass(frozen=True)
class Case:
    operation: str
    shape: tuple[int, ...]
    axis: int = -1


Measure = Callable[[Case], float | None]


def cases(count: int, sorted_count: int) -> list[Case]:
    sums = [Case("cumsum", (count,)), Case("cumsum", (count >> 6,))]
    sums += [Case("cumsum", (rows, count // rows)) for rows in (16, count >> 12, count >> 6)]
    sums += [Case("cumsum", (count // columns, columns), 0) for columns in (3, 64, 8192)]
    rows = [(sorted_count // length, length) for length in (16, 128, 1024, 65536)]
    shapes = [(sorted_count,), *rows]
    return sums + [Case(operation, shape) for operation in ("sort", "argsort") for shape in shapes]


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def peer_ms(call: Callable[[], Any], wait: Callable[[Any], Any], seconds: float) -> float:
    """A call that takes over a second is timed just once."""
    wait(None)
    start = time.perf_counter()
    wait(call())
    first = time.perf_counter() - start
    return 1e3 * first if first > 1 else median_ms(call, wait, seconds)


def cub_peer(program: Path, seconds: float) -> Measure:
    def measure(case: Case) -> float | None:
        if case.operation == "cumsum" and len(case.shape) > 1:
            return None
        rows = case.shape[0] if len(case.shape) > 1 else 1
        return float(output_of(program, case.operation, rows, case.shape[-1], seconds))

    return measure


def torch_peer(device: str, seconds: float) -> Measure:
    import torch

    def measure(case: Case) -> float:
        x = torch.rand(case.shape, device=device)
        if case.operation == "cumsum":
            call = partial(torch.cumsum, x, case.axis)
        else:
            call = partial(getattr(torch, case.operation), x, stable=True)
        return peer_ms(call, lambda _: device == "cpu" or torch.cuda.synchronize(device), seconds)

    return measure


def numpy_peer(seconds: float) -> Measure:
    def measure(case: Case) -> float:
        x = np.random.default_rng(0).random(case.shape, dtype=np.float32)
        # Which of two equal floats comes first barely shows in a sort, so it may use its fastest.
        options = {"kind": "stable"} if case.operation == "argsort" else {}
        call = partial(getattr(np, case.operation), x, axis=case.axis, **options)
        return peer_ms(call, lambda _: None, seconds)

    return measure


def peers_for(device: str, cub: Path, seconds: float) -> dict[str, Measure]:
    peers = {}
    if device == "cpu":
        peers[f"NumPy {np.__version__}"] = numpy_peer(seconds)
    elif device.startswith("cuda") and cub.exists():
        peers["CUB"] = cub_peer(cub, seconds)
    if importlib.util.find_spec("torch"):
        import torch

        if device == "cpu" or torch.cuda.is_available():
            peers[f"PyTorch {torch.__version__}"] = torch_peer(device, seconds)
    return peers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", type=Path, default=Path("build/bin/bench_scans"))
    parser.add_argument("--device", help="by default, the fastest present")
    parser.add_argument("--only", nargs="+", choices=["cumsum", "sort", "argsort"])
    parser.add_argument("--batch-seconds", type=float, default=0.1)
    options = parser.parse_args()
    if options.device:
        os.environ["LANEFUSE_DEVICE"] = options.device
    device, description = output_of(options.runner).splitlines()
    seconds = options.batch_seconds

    peers = peers_for(device, options.runner.with_name("bench_scans_cub"), seconds)
    print(f"{device}: {description}; milliseconds\n")
    print("| Operation | Shape | Lanefuse |", " | ".join(peers), "|")
    print("|---|---|" + "--:|" * (1 + len(peers)))
    for case in cases(1 << 26, 1 << 22 if device == "cpu" else 1 << 26):
        if options.only and case.operation not in options.only:
            continue
        settings = [f"--axis={case.axis}", f"--batch-seconds={seconds}"]
        own = float(output_of(options.runner, case.operation, *case.shape, *settings))
        times = [own] + [measure(case) for measure in peers.values()]
        cells = [case.operation + (", axis 0" if case.axis == 0 else "")]
        cells.append(" x ".join(f"{extent:,}" for extent in case.shape))
        cells += ["" if ms is None else f"{ms:.3g}" if ms < 100 else f"{ms:.0f}" for ms in times]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)  # The program has said why.
