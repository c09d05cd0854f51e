"""Checks that long runs keep memory flat, and that cost grows linearly with size.

Each measurement has a process of its own, with an empty kernel cache.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lanefuse as lf

# Beyond ten, for caches that the larger size outgrows.
MOST_GROWTH = 20
MOST_DRIFT_MB = 2
# Less than this is the allocator's noise.
LEAST_MB = 8

Work = Callable[[], object]


def chain(operations: int, _: Path) -> Work:
    def work() -> float:
        x = lf.asarray(np.ones(1000, "f4"))
        for _ in range(operations // 2):
            x = lf.tanh(x) + 0.5
        return float(x[0])

    return work


def softmax_layers(operations: int, _: Path) -> Work:
    def work() -> float:
        x = lf.asarray(np.ones((64, 32), "f4"))
        for _ in range(operations // 6):
            x = lf.nn.softmax(x * 2)
        return float(x[0, 0])

    return work


def traced_gradient(operations: int, _: Path) -> Work:
    def loss(x: lf.Array) -> lf.Array:
        for _ in range(operations // 3):
            x = lf.tanh(x - x.mean())
        return x.sum()

    return lambda: float(lf.compile(lf.grad(loss))(np.arange(100, dtype="f4"))[0])


def straight_source(lines: int) -> str:
    body = "".join(f"  v = v * x[i + {k % 7}] + {k}.0f;\n" for k in range(lines))
    return (
        "kernel void k(global float* x) {\n  size_t i = get_global_id(0);\n  float v = 0;\n"
        f"{body}  x[i] = v;\n}}\n"
    )


def opencl_source(lines: int, _: Path) -> Work:
    source = straight_source(lines)
    return lambda: lf.Program.from_opencl(source).kernel("k").prepare()


def ir_text(lines: int, _: Path) -> Work:
    text = lf.Program.from_opencl(straight_source(lines)).ir_text()
    return lambda: lf.Program.from_ir(text)


def file_of(ending: str) -> Callable[[int, Path], Work]:
    def prepare(cells: int, folder: Path) -> Work:
        x = lf.random.uniform(lf.random.key(0), (cells // 10, 10))
        path = folder / f"x.{ending}"
        lf.save(path, x.to_csr() if ending == "mtx" else x)
        return lambda: lf.load(path)

    return prepare


CASES: dict[str, tuple[Callable[[int, Path], Work], int, str]] = {
    "chain": (chain, 10_000, "operations"),
    "softmax_layers": (softmax_layers, 10_000, "operations"),
    "traced_gradient": (traced_gradient, 1000, "operations"),
    "opencl_source": (opencl_source, 500, "lines"),
    "ir_text": (ir_text, 5000, "statements"),
    "csv": (file_of("csv"), 2_000_000, "cells"),
    "mtx": (file_of("mtx"), 1_000_000, "entries"),
    "npy": (file_of("npy"), 50_000_000, "elements"),
}


def memory_mb(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) / 1024


def measure_case(name: str, size: int) -> list[float]:
    """Processor seconds, and megabytes at the peak."""
    with TemporaryDirectory() as folder:
        work = CASES[name][0](size, Path(folder))
        lf.default_device().release_unused_memory()
        Path("/proc/self/clear_refs").write_text("5")  # Starts the peak afresh.
        before, start = memory_mb("VmRSS"), time.process_time()
        work()
        return [time.process_time() - start, memory_mb("VmHWM") - before]


def measure_training(mode: str, steps: int) -> list[float]:
    """Megabytes in the process and on the device: after a tenth of the steps, and after all."""
    nn = lf.nn
    model = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Dropout(0.1), nn.Linear(32, 4))
    adam, key = nn.Adam(), lf.random.key(0)
    x = lf.asarray(np.random.default_rng(0).random((64, 16), "f4"))
    labels = lf.argmax(x[:, :4], axis=1)
    Named = dict[str, lf.Array]

    def step(weights: Named, state: Named, number: int) -> tuple[lf.Array, Named, Named]:
        def loss(weights: Named) -> lf.Array:
            return nn.cross_entropy(model(weights, x, key=lf.random.fold_in(key, number)), labels)

        value, gradients = lf.value_and_grad(loss)(weights)
        return value, *adam.step(weights, gradients, state, 1e-3)

    run = lf.compile(step) if mode == "compiled" else step
    weights = model.init(key)
    state = adam.init(weights)
    marks = []
    for number in range(1, steps + 1):
        value, weights, state = run(weights, state, number)
        float(value)
        if number in (steps // 10, steps):
            marks += [memory_mb("VmRSS"), lf.stats().bytes_in_use / 2**20]
    return marks


def in_fresh_process(name: str, size: int) -> list[float]:
    command = [sys.executable, __file__, "--measure", name, str(size)]
    printed = subprocess.check_output(command, env=os.environ | {"LANEFUSE_CACHE_DIR": "off"})
    figures: list[float] = json.loads(printed)
    return figures


def grows_linearly(name: str) -> bool:
    _, size, unit = CASES[name]
    (seconds, mb), (more_seconds, more_mb) = (in_fresh_process(name, n) for n in (size, 10 * size))
    growth = more_seconds / seconds, more_mb / max(mb, LEAST_MB)
    print(
        f"{name:16}{size:>11,} {unit:11}{seconds:8.2f}{more_seconds:8.2f}{growth[0]:6.1f}x"
        f"{mb:8.0f}{more_mb:8.0f}{growth[1]:6.1f}x",
        flush=True,
    )
    return max(growth) <= MOST_GROWTH


def stays_flat(mode: str, steps: int) -> bool:
    host, device, later_host, later_device = in_fresh_process(mode, steps)
    print(
        f"{mode} training, from step {steps // 10:,} to {steps:,}: the process {host:.1f} to "
        f"{later_host:.1f} MB, arrays {device:.3f} to {later_device:.3f} MB",
        flush=True,
    )
    return later_host - host <= MOST_DRIFT_MB and later_device - device <= MOST_DRIFT_MB


def main() -> int:
    modes = ["compiled", "eager"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*CASES, *modes], default=[*CASES, *modes])
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        name, size = options.measure
        print(json.dumps((measure_training if name in modes else measure_case)(name, int(size))))
        return 0
    print(f"{'':16}{'size':>11} {'':11}{'s':>8}{'at 10x':>8}{'':7}{'MB':>8}{'at 10x':>8}")
    passed = [
        stays_flat(name, options.steps) if name in modes else grows_linearly(name)
        for name in options.only
    ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
