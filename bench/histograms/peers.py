"""The ways in which CUB, NumPy and PyTorch can make each histogram."""

import importlib.util
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from timing import median_ms

from .inputs import NO_MAXIMUM, SATURATION, Array, Case, Inputs
from .server import Server

# A call that takes longer is timed twice, not in batches.
LONG_CALL_MS = 50
# From keys, values and the number of bins, to the parts of the result.
Method = Callable[[Array, Array, int], list[Array]]
# A method's name, its milliseconds and its totals.
Measurement = tuple[str, float, Array]


class Peer(Protocol):
    name: str
    version: str

    def measure(self, case: Case, best_ms: Callable[[], float]) -> Iterator[Measurement]:
        """`best_ms` gives the best right peer so far, which a far slower one need not refine."""


class Cub:
    name = "cub"

    def __init__(self, server: Server) -> None:
        self._server = server
        self.version: str = server.introduction["version"]

    def measure(self, case: Case, best_ms: Callable[[], float]) -> Iterator[Measurement]:
        methods = ["even"] * (case.operator == "count") + ["sort"] * (case.keys != "bytes")
        for method in methods:
            answer, totals = self._server.ask(f"{method} {case}")
            yield f"cub {method}", answer["ms"], totals


@dataclass
class Library:
    name: str
    version: str
    methods: Callable[[Case], dict[str, Method]]
    inputs: Callable[[Case], tuple[Array, Array]]
    batch_seconds: float
    wait: Callable[[], Any] = lambda: None
    download: Callable[[Array], Array] = np.asarray

    def measure(self, case: Case, best_ms: Callable[[], float]) -> Iterator[Measurement]:
        keys, values = self.inputs(case)
        for name, method in self.methods(case).items():
            try:
                # A short call loads the code.
                method(keys[:4096], None if values is None else values[:4096], case.bins)
                ms, parts = self._time(partial(method, keys, values, case.bins), best_ms())
            except RuntimeError as error:
                print(f"{self.name} {name} cannot do {case}: {error}", file=sys.stderr)
                continue
            totals = np.concatenate([self.download(part) for part in parts], dtype=np.float64)
            yield f"{self.name} {name}", ms, totals

    def _time(self, call: Callable[[], list[Array]], best_ms: float) -> tuple[float, list[Array]]:
        def once() -> tuple[float, list[Array]]:
            self.wait()
            start = time.perf_counter()
            parts = call()
            self.wait()
            return 1e3 * (time.perf_counter() - start), parts

        ms, parts = once()
        if ms < LONG_CALL_MS:
            ms = median_ms(call, lambda _: self.wait(), self.batch_seconds)
        elif ms < 2 * best_ms or best_ms < LONG_CALL_MS:
            ms = min(ms, once()[0])
        return ms, parts


def numpy_methods(case: Case) -> dict[str, Method]:
    def add_at(keys: Array, values: Array, bins: int) -> list[Array]:
        totals = np.zeros(bins, values.dtype)
        np.add.at(totals, keys, values)
        return [totals]

    def bincount(keys: Array, values: Array, bins: int) -> list[Array]:
        return [np.bincount(keys, values, minlength=bins)]

    def argmax(keys: Array, values: Array, bins: int) -> list[Array]:
        greatest = np.full(bins, NO_MAXIMUM, values.dtype)
        np.maximum.at(greatest, keys, values)
        winners = np.flatnonzero(greatest[keys] == values)
        first = np.where(greatest == NO_MAXIMUM, NO_MAXIMUM, len(keys))
        np.minimum.at(first, keys[winners], winners)
        return [greatest, first]

    methods: dict[str, dict[str, Method]] = {
        "count": {"bincount": bincount},
        "add": {"add.at": add_at, "bincount": bincount},
        "saturating": {"add.at": clipped(add_at)},
        "argmax": {"maximum.at": argmax},
    }
    return methods[case.operator]


def torch_methods(torch: Any, on_gpu: bool, case: Case) -> dict[str, Method]:
    def bincount(keys: Array, values: Array, bins: int) -> list[Array]:
        return [torch.bincount(keys, values, minlength=bins)]

    def histc(keys: Array, values: Array, bins: int) -> list[Array]:
        return [torch.histc(keys, bins, 0, bins)]

    def index_add(keys: Array, values: Array, bins: int) -> list[Array]:
        if values is None:
            values = keys.new_ones(1).expand(len(keys))
        return [values.new_zeros(bins).index_add_(0, keys, values)]

    def argmax(keys: Array, values: Array, bins: int) -> list[Array]:
        greatest = values.new_full((bins,), NO_MAXIMUM).scatter_reduce_(0, keys, values, "amax")
        winners = (greatest.index_select(0, keys) == values).nonzero().squeeze(1)
        first = winners.new_full((bins,), NO_MAXIMUM)
        first.scatter_reduce_(0, keys[winners], winners, "amin", include_self=False)
        return [greatest, first]

    if case.keys == "bytes":
        return {"bincount": bincount}
    counts_on_gpu: dict[str, Method] = {"histc": histc, "index_add": index_add} if on_gpu else {}
    methods: dict[str, dict[str, Method]] = {
        "count": {"bincount": bincount} | counts_on_gpu,
        "add": {"bincount": bincount, "index_add": index_add},
        "saturating": {"index_add": clipped(index_add)},
        "argmax": {"scatter_reduce": argmax},
    }
    return methods[case.operator]


def clipped(add: Method) -> Method:
    """The values are positive and their sum fits, so saturating once at the end gives the same."""
    return lambda keys, values, bins: [add(keys, values, bins)[0].clip(max=SATURATION)]


def cpu_peers(systems: list[str], count: int, batch_seconds: float) -> list[Peer]:
    if not {"numpy", "torch"} & set(systems):
        return []
    inputs = Inputs(np.arange(count, dtype=np.int64), lambda x, dtype: x.astype(dtype))
    peers: list[Peer] = []
    if "torch" in systems and importlib.util.find_spec("torch"):
        import torch

        def shared(case: Case) -> tuple[Array, Array]:
            keys, values = inputs.of(case)
            return torch.from_numpy(keys), None if values is None else torch.from_numpy(values)

        methods = partial(torch_methods, torch, False)
        peers.append(Library("torch", torch.__version__, methods, shared, batch_seconds))
    if "numpy" in systems:
        peers.append(Library("numpy", np.__version__, numpy_methods, inputs.of, batch_seconds))
    return peers


def gpu_peers(
    systems: list[str], count: int, batch_seconds: float, gpu: int, cub_program: Path
) -> list[Peer]:
    peers: list[Peer] = []
    if "cub" in systems and cub_program.exists():
        peers.append(Cub(Server(cub_program, [gpu, count, batch_seconds])))
    if "torch" in systems and importlib.util.find_spec("torch"):
        import torch

        if torch.cuda.is_available():
            positions = torch.arange(count, device=f"cuda:{gpu}")
            peers.append(
                Library(
                    "torch",
                    torch.__version__,
                    partial(torch_methods, torch, True),
                    Inputs(positions, lambda x, dtype: x.to(getattr(torch, dtype))).of,
                    batch_seconds,
                    wait=partial(torch.cuda.synchronize, gpu),
                    download=lambda x: x.cpu().numpy(),
                )
            )
    return peers
