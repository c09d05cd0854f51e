"""Compares the check device with Oclgrind: their verdicts on faulty kernels, and their speed."""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
FAULTS = ROOT / "tests/devices/check/faults.cl"
WORKLOADS = ROOT / "bench/check.cl"
# Oclgrind has no step limit.
PATIENCE_SECONDS = 20
C_TYPES = {"int32": "int", "float32": "float"}


@dataclass(frozen=True)
class Launch:
    source: Path
    kernel: str
    items: tuple[int, int]
    group: tuple[int, int]
    # The first is the result. One of no dimensions is a scalar.
    arguments: list[NDArray[Any]]
    definition: str = "FAULTY=0"


@dataclass(frozen=True)
class Outcome:
    # Those of the first report: its own, and the other side's of a race or a divergence.
    lines: frozenset[int]
    seconds: float
    result: NDArray[Any] | None = None
    hangs: bool = False

    def verdict(self) -> str:
        return "hangs" if self.hangs else ", ".join(map(str, sorted(self.lines))) or "none"


def timed(
    command: list[object], timeout: float | None = None
) -> tuple[subprocess.CompletedProcess[str], float]:
    start = time.perf_counter()
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout)
    return done, time.perf_counter() - start


def on_check(program: Path, folder: Path, launch: Launch) -> Outcome:
    command: list[object] = [program, "run", launch.source, "--device", "check"]
    command += ["--kernel", launch.kernel, "-D", launch.definition]
    command += ["--global", "{},{}".format(*launch.items), "--local", "{},{}".format(*launch.group)]
    for k, argument in enumerate(launch.arguments):
        file = folder / f"{k}.npy"
        np.save(file, argument)
        buffer = f"inout:{file}:{file}" if k == 0 else f"in:{file}"
        command.append(buffer if argument.ndim else argument)
    done, seconds = timed(command)
    if done.returncode == 0:
        return Outcome(frozenset(), seconds, np.load(folder / "0.npy"))
    lines = re.findall(
        r":(\d+):\d+: (?:error: kernel|note: nothing orders|note: .* waits)", done.stderr
    )
    if not lines:
        sys.exit(done.stderr)
    return Outcome(frozenset(map(int, lines)), seconds)


def on_oclgrind(options: str, timeout: float | None, folder: Path, launch: Launch) -> Outcome:
    rows = [str(launch.source), launch.kernel]
    rows += ["{} {} 1".format(*extents) for extents in (launch.items, launch.group)]
    for k, argument in enumerate(launch.arguments):
        header = f"size={argument.nbytes} {C_TYPES[argument.dtype.name]}{' dump' * (k == 0)}"
        rows.append(f"<{header}> " + " ".join(f"{value:g}" for value in argument.flat))
    (folder / "launch.sim").write_text("\n".join(rows) + "\n")
    command: list[object] = ["oclgrind-kernel", "--data-races", "--uninitialized"]
    command += ["--max-errors", 1, "--build-options", f"-D{launch.definition} {options}"]
    try:
        done, seconds = timed([*command, folder / "launch.sim"], timeout)
    except subprocess.TimeoutExpired as expiry:
        return Outcome(frozenset(), expiry.timeout, hangs=True)
    lines = re.findall(r"At line (\d+)", done.stderr)
    values = re.findall(r"\] = (\S+)", done.stdout)
    if not lines and (done.returncode != 0 or not values):
        sys.exit(done.stderr)
    return Outcome(frozenset(map(int, lines)), seconds, np.array(values, dtype=float))


Checker = Callable[[Launch], Outcome]


def compare_verdicts(check: Checker, oclgrind: Checker) -> None:
    print("| Kernel | Lines: check | Oclgrind | Sound twin: check | Oclgrind | Agree |")
    print("|---|---|---|---|---|---|")
    arguments: list[NDArray[Any]] = [np.zeros(16, np.int32), np.arange(16, dtype=np.int32)]
    names = re.findall(r"^KERNEL\((\w+)\)", FAULTS.read_text(), re.MULTILINE)
    agreements = 0
    for name in names:
        twins = [Launch(FAULTS, name, (16, 1), (8, 1), arguments, f"FAULTY={k}") for k in (1, 0)]
        verdicts = [checker(twin).verdict() for twin in twins for checker in (check, oclgrind)]
        agree = verdicts[0::2] == verdicts[1::2]
        agreements += agree
        print(f"| `{name}` | {' | '.join(verdicts)} | {'yes' if agree else 'no'} |", flush=True)
    print(f"\nThey agree on {agreements} of {len(names)} pairs.\n")


def workloads(side: int, count: int) -> list[tuple[Launch, NDArray[Any]]]:
    """Small whole numbers, so that the results are exact."""
    random = np.random.default_rng(0)
    a, b = random.integers(0, 4, (2, side, side)).astype(np.float32)
    x = random.integers(0, 4, count).astype(np.float32)
    product, totals = a @ b, x.reshape(-1, 256).sum(axis=1)
    factors: list[NDArray[Any]] = [np.zeros_like(product), a, b, np.array(side, np.int32)]
    return [
        (Launch(WORKLOADS, "matmul", (side, side), (16, 16), factors), product),
        (Launch(WORKLOADS, "reduction", (count, 1), (256, 1), [np.zeros_like(totals), x]), totals),
    ]


def compare_speed(checkers: list[Checker], side: int, count: int, rounds: int) -> None:
    print("| Kernel | Items | check, s | Oclgrind, s | Ratio |")
    print("|---|---|---|---|---|")
    for launch, expected in workloads(side, count):
        turns = [[checker(launch) for checker in checkers] for _ in range(rounds)]
        for outcome in (outcome for turn in turns for outcome in turn):
            result = outcome.result
            if outcome.lines or result is None or (result.ravel() != expected.ravel()).any():
                sys.exit(f"{launch.kernel}: a false report or a wrong result")
        ours, theirs = (statistics.median(turn[k].seconds for turn in turns) for k in (0, 1))
        items = launch.items[0] * launch.items[1]
        print(f"| {launch.kernel} | {items:,} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build/bin/lanefuse")
    parser.add_argument("--only", choices=("verdicts", "speed"))
    parser.add_argument("--side", type=int, default=128, help="of the matrices; a multiple of 16")
    parser.add_argument("--count", type=int, default=1 << 18, help="to sum; a multiple of 256")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if shutil.which("oclgrind-kernel") is None:
        sys.exit("oclgrind-kernel was not found; install Oclgrind")
    with tempfile.TemporaryDirectory() as name:
        check = partial(on_check, options.program, Path(name))
        # Optimisation removes some of the faults before Oclgrind sees them, but makes it faster.
        thorough = partial(on_oclgrind, "-cl-opt-disable", PATIENCE_SECONDS, Path(name))
        fast = partial(on_oclgrind, "", None, Path(name))
        if options.only != "speed":
            compare_verdicts(check, thorough)
        if options.only != "verdicts":
            compare_speed([check, fast], options.side, options.count, options.rounds)


if __name__ == "__main__":
    main()
