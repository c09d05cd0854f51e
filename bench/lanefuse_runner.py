"""Runs Lanefuse's side of the benchmark, one process for each measurement."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workloads import Array, Csr, Workload

Report = dict[str, Any]


@dataclass(frozen=True)
class Runner:
    program: Path
    # Empty for the default device.
    device: str

    def identify(self) -> Report:
        return self._run([], {})

    def measure(
        self, workload: Workload, inputs: Sequence[Array], batch_seconds: float
    ) -> tuple[Report, list[Array]]:
        with tempfile.TemporaryDirectory() as folder:
            arguments = self._arguments(workload, inputs, folder)
            arguments += ["--batch-seconds", str(batch_seconds), "--output-stem", f"{folder}/out"]
            report = self._run(arguments, {})
            return report, [np.load(path) for path in sorted(Path(folder).glob("out*.npy"))]

    def first_call_ms(self, workload: Workload, inputs: Sequence[Array]) -> tuple[float, float]:
        """What a process's first call costs beyond a later one, for each kernel: with an empty
        cache, and with the cache that this leaves on disk."""
        with tempfile.TemporaryDirectory() as folder:
            arguments = self._arguments(workload, inputs, folder)
            cache = {"LANEFUSE_CACHE_DIR": f"{folder}/cache"}
            cold, warm = self._run(arguments, cache), self._run(arguments, cache)
        if warm["compilations"]:
            raise RuntimeError(f"{workload.name} was compiled again despite the disk cache")
        # A product in a library compiles nothing, and its first call loads that library.
        kernels = max(1, cold["compilations"])
        return (
            (cold["first_ms"] - cold["ms"]) / kernels,
            (warm["first_ms"] - warm["ms"]) / kernels,
        )

    @staticmethod
    def _arguments(workload: Workload, inputs: Sequence[Array], folder: str) -> list[str]:
        options = ["--compiled"] * workload.compiled
        if isinstance(first := inputs[0], Csr):
            options += ["--sparse-shape", *map(str, first.shape)]
            inputs = [first.row_starts, first.columns, first.values, *inputs[1:]]
        paths = [f"{folder}/in{number}.npy" for number in range(len(inputs))]
        for path, array in zip(paths, inputs, strict=True):
            np.save(path, array)
        return ["--workload", workload.name, "--inputs", *paths, *options]

    def _run(self, arguments: list[str], settings: dict[str, str]) -> Report:
        device = ["--device", self.device] if self.device else []
        finished = subprocess.run(
            [self.program, *device, *arguments],
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            check=True,
        )
        report: Report = json.loads(finished.stdout)
        return report


class OtherDevice:
    """Lanefuse on another device, in the place of a peer."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.name = runner.device
        self.version = f"({runner.identify()['description']})"

    def measure(
        self, workload: Workload, inputs: Sequence[Array], batch_seconds: float
    ) -> tuple[float, list[Array]]:
        report, results = self.runner.measure(workload, inputs, batch_seconds)
        return report["ms"], results
