"""Lanefuse's side of the benchmark. Run alone, it times the first call of a process."""

import json
import os
import pickle
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

import lanefuse as lf
from timing import median_ms
from workloads import WORKLOADS, Array, Arrays, Csr, Workload


class Lanefuse:
    """On one device. It can also take the place of a peer."""

    def __init__(self, device: str | None) -> None:
        self.device = lf.device(device)
        self.name = self.device.name
        self.version = f"({self.device.description})"
        # Of one call of the workload that was measured last.
        self.launches = 0

    def place(self, x: Array) -> lf.Array:
        if isinstance(x, Csr):
            return lf.from_csr(x.row_starts, x.columns, self.place(x.values), x.shape)
        return lf.asarray(x, device=self.device)

    def prepare(self, workload: Workload, inputs: Sequence[Array]) -> Callable[[], Arrays]:
        arrays = [self.place(x) for x in inputs]
        lf.eval(arrays)
        self.wait()
        expression = partial(workload.expression, lf)
        if workload.compiled:
            return partial(lf.compile(expression), *arrays)

        def call() -> Arrays:
            results = expression(*arrays)
            lf.eval(results)
            return results

        return call

    def wait(self, _results: Arrays = ()) -> None:
        self.device.synchronize()

    def measure(
        self, workload: Workload, inputs: Sequence[Array], batch_seconds: float
    ) -> tuple[float, list[Array]]:
        """Milliseconds per call, and the results."""
        call = self.prepare(workload, inputs)
        ms = median_ms(call, self.wait, batch_seconds)
        before = lf.stats(self.device).launches
        results = [np.asarray(result) for result in call()]
        self.launches = lf.stats(self.device).launches - before
        del call
        self.device.release_unused_memory()
        return ms, results

    def first_call_ms(self, workload: Workload, inputs: Sequence[Array]) -> tuple[float, float]:
        """What a process's first call costs beyond a later one, for each kernel: with an empty
        cache, and with the cache that this leaves on disk."""
        job = pickle.dumps((self.name, workload.name, inputs))
        with TemporaryDirectory() as cache:
            settings = os.environ | {"LANEFUSE_CACHE_DIR": cache}
            (cold_ms, compiled), (warm_ms, compiled_again) = (
                json.loads(
                    subprocess.check_output([sys.executable, __file__], input=job, env=settings)
                )
                for _ in range(2)
            )
        if compiled_again:
            raise RuntimeError(f"{workload.name} was compiled again despite the disk cache")
        # A product in a library compiles nothing, and its first call loads that library.
        return cold_ms / max(1, compiled), warm_ms / max(1, compiled)


def import_ms() -> float:
    program = (
        "import time; t = time.perf_counter(); import lanefuse; print(time.perf_counter() - t)"
    )
    command = [sys.executable, "-c", program]
    return 1e3 * statistics.median(float(subprocess.check_output(command)) for _ in range(5))


def time_first_call() -> None:
    device, name, inputs = pickle.load(sys.stdin.buffer)
    own = Lanefuse(device)
    call = own.prepare(next(one for one in WORKLOADS if one.name == name), inputs)
    before = lf.stats(own.device).compilations
    start = time.perf_counter()
    own.wait(call())
    first_ms = 1e3 * (time.perf_counter() - start)
    compiled = lf.stats(own.device).compilations - before
    print(json.dumps([first_ms - median_ms(call, own.wait, 0), compiled]))


if __name__ == "__main__":
    time_first_call()
