"""Measures a training step of the LeNet example beside PyTorch's eager mode."""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from run_scans import output_of
from timing import median_ms

Arrays = dict[str, Any]

WEIGHT_SHAPES = {0: (6, 1, 5, 5), 3: (16, 6, 5, 5), 7: (120, 400), 9: (84, 120), 11: (10, 84)}


def random_inputs(images: int) -> tuple[Arrays, Arrays]:
    """The weights, by the names that both libraries give them, and a batch."""
    generator = np.random.default_rng(0)
    weights = {}
    for layer, shape in WEIGHT_SHAPES.items():
        bound = (3 / np.prod(shape[1:])) ** 0.5
        weights[f"{layer}.weight"] = generator.uniform(-bound, bound, shape).astype(np.float32)
        weights[f"{layer}.bias"] = np.zeros(shape[0], np.float32)
    pixels = generator.integers(0, 256, (images, 28 * 28), dtype=np.uint8)
    labels = generator.integers(0, 10, images, dtype=np.uint8)
    # Low enough that the one batch is never learnt, which would leave denormal gradients to time.
    return weights, {"pixels": pixels, "labels": labels, "rate": np.float32(1e-5)}


def lanefuse_step(
    runner: Path, weights: Arrays, batch: Arrays, seconds: float
) -> tuple[list[float], float]:
    """The losses of the first steps, and the milliseconds of a step."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "weights.npz", **weights)
        np.savez(Path(folder) / "batch.npz", **batch)
        *losses, ms = map(float, output_of(runner, folder, seconds).split())
    return losses, ms


def torch_step(
    device: str, weights: Arrays, batch: Arrays, steps: int, seconds: float, tuned: bool
) -> tuple[list[float], float]:
    import torch
    from torch import nn

    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )
    network.load_state_dict({name: torch.tensor(x) for name, x in weights.items()})
    layout = torch.channels_last if tuned else torch.contiguous_format
    network.to(device, memory_format=layout)
    adam = torch.optim.Adam(network.parameters(), float(batch["rate"]), fused=tuned or None)
    pixels = torch.tensor(batch["pixels"], device=device).reshape(-1, 1, 28, 28)
    labels = torch.tensor(batch["labels"], device=device).long()

    def step() -> Any:
        adam.zero_grad()
        loss = nn.functional.cross_entropy(network(pixels / 255), labels)
        loss.backward()
        adam.step()
        return loss

    losses = [step().item() for _ in range(steps)]
    return losses, median_ms(step, lambda loss: loss.item(), seconds)


def torch_version(device: str) -> str | None:
    """None unless PyTorch runs on the same hardware."""
    if not importlib.util.find_spec("torch"):
        return None
    import torch

    usable = device == "cpu" or (device.startswith("cuda") and torch.cuda.is_available())
    return str(torch.__version__) if usable else None


def require_same_training(own: list[float], other: list[float]) -> None:
    """The first loss tests the forward pass, and its fall the gradients and the optimiser."""
    falls = own[0] - own[-1], other[0] - other[-1]
    if not (abs(own[0] - other[0]) < 1e-3 and abs(falls[0] - falls[1]) < 0.02 * falls[1]):
        sys.exit(f"the losses differ: {own} from Lanefuse and {other} from PyTorch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runner", type=Path, default=Path("build/bin/bench_lenet"))
    parser.add_argument("--device", help="by default, the fastest present")
    parser.add_argument("--images", type=int, nargs="+", default=[32, 128, 1024], help="in a step")
    parser.add_argument("--batch-seconds", type=float, default=0.4)
    options = parser.parse_args()
    if options.device:
        os.environ["LANEFUSE_DEVICE"] = options.device
    device, description = output_of(options.runner).splitlines()
    version = torch_version(device)

    peer = f"PyTorch {version}" if version else "no PyTorch for it"
    print(f"{device}: {description}; {peer}; milliseconds for a step\n")
    print("| Images | Lanefuse | PyTorch | PyTorch, tuned | Over the faster |")
    print("|--:|--:|--:|--:|--:|")
    for images in options.images:
        inputs = random_inputs(images)
        losses, own = lanefuse_step(options.runner, *inputs, options.batch_seconds)
        times = []
        for tuned in (False, True) if version else ():
            other, ms = torch_step(device, *inputs, len(losses), options.batch_seconds, tuned)
            require_same_training(losses, other)
            times.append(ms)
        cells = [*(f"{ms:.3g}" for ms in times), f"{own / min(times):.2f}x"] if times else [""] * 3
        print(f"| {images:,} | {own:.3g} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)  # The program has said why.
