"""The systems that Lanefuse is measured beside."""

import importlib.util
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from timing import median_ms
from workloads import Array, Arrays, Csr, Workload


@dataclass(frozen=True)
class Peer:
    name: str
    version: str
    upload: Callable[[Array], Array]
    prepare: Callable[[Callable[..., Arrays]], Callable[..., Arrays]]
    wait: Callable[[Arrays], Any] = lambda results: None
    download: Callable[[Array], Array] = np.asarray
    release: Callable[[], None] = lambda: None
    # Makes its own sparse matrix of uploaded parts, if it has one.
    assemble: Callable[[Csr], Array] = lambda parts: parts

    def place(self, x: Array) -> Array:
        return self.assemble(x.converted(self.upload)) if isinstance(x, Csr) else self.upload(x)

    def measure(
        self, workload: Workload, inputs: Sequence[Array], batch_seconds: float
    ) -> tuple[float, list[Array]]:
        """Milliseconds per call, and the results."""
        call = partial(self.prepare(workload.expression), *map(self.place, inputs))
        ms = median_ms(call, self.wait, batch_seconds)
        results = [self.download(result) for result in call()]
        del call
        self.release()
        return ms, results


def numpy_peers(gpu: int | None) -> list[Peer]:
    if gpu is not None:
        return []
    return [Peer("numpy", np.__version__, np.asarray, lambda f: partial(f, np))]


def torch_peers(gpu: int | None) -> list[Peer]:
    import torch

    if gpu is not None and not torch.cuda.is_available():
        return []
    device = torch.device("cpu" if gpu is None else f"cuda:{gpu}")

    def compiled(expression: Callable[..., Arrays]) -> Any:
        torch.compiler.reset()
        return torch.compile(lambda *inputs: expression(torch, *inputs), dynamic=False)

    peer = partial(
        Peer,
        version=torch.__version__,
        upload=lambda x: torch.from_numpy(x).to(device),
        wait=lambda results: gpu is None or torch.cuda.synchronize(device),
        download=lambda x: x.cpu().numpy(),
        release=torch.cuda.empty_cache,
    )
    return [
        peer(
            "torch",
            prepare=lambda f: partial(f, torch),
            assemble=lambda s: torch.sparse_csr_tensor(s.row_starts, s.columns, s.values, s.shape),
        ),
        peer("torch.compile", prepare=compiled),
    ]


def jax_peers(gpu: int | None, float64: bool) -> list[Peer]:
    # Otherwise JAX would take most of the GPU's memory from the others.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    jax.tree_util.register_dataclass(Csr, ["row_starts", "columns", "values", "rows"], ["shape"])
    jax.config.update("jax_enable_x64", float64)
    jax.config.update("jax_default_matmul_precision", "highest")
    try:
        device = jax.devices("cpu")[0] if gpu is None else jax.devices("gpu")[gpu]
    except RuntimeError:
        return []
    return [
        Peer(
            "jax",
            jax.__version__,
            upload=lambda x: jax.device_put(x, device),
            prepare=lambda f: jax.jit(partial(f, jax.numpy)),
            wait=jax.block_until_ready,
        )
    ]


def installed_peers(device: str, float64: bool) -> list[Peer]:
    """Those that are installed and can run on the Lanefuse device of that name."""
    gpu = int(device.partition(":")[2] or 0) if device.startswith("cuda") else None
    peers = numpy_peers(gpu)
    if importlib.util.find_spec("torch"):
        peers += torch_peers(gpu)
    if importlib.util.find_spec("jax"):
        peers += jax_peers(gpu, float64)
    return peers
