"""Inputs, and the check of every system's results against float64."""

from collections.abc import Sequence

import numpy as np

from workloads import Array, Csr, Shape, Workload

# Relative to the norm of the reference. TF32 and half precision are ten times worse or more.
TOLERANCE = 2e-5


def random_inputs(shapes: Sequence[Shape], dtype: str) -> list[Array]:
    """Uniform numbers whose mean is not zero, so that their sums do not cancel."""
    generator = np.random.default_rng(1)
    if dtype == "uint8":
        return [generator.integers(0, 256, shape, dtype=np.uint8) for shape in shapes]
    return [generator.random(shape, dtype=np.dtype(dtype)) * 2 - 0.9 for shape in shapes]


def random_csr(shape: Shape, entries_per_row: int, dtype: str) -> Csr:
    generator = np.random.default_rng(2)
    height, width = shape
    positions = np.unique(generator.integers(0, height * width, height * entries_per_row))
    rows, columns = (part.astype(np.int32) for part in np.divmod(positions, width))
    starts = np.searchsorted(rows, np.arange(height + 1)).astype(np.int32)
    return Csr(starts, columns, generator.random(len(rows), dtype=np.dtype(dtype)), rows, shape)


def inputs_of(workload: Workload, shapes: Sequence[Shape], dtype: str) -> list[Array]:
    if not workload.entries_per_row:
        return random_inputs(shapes, dtype)
    # Factors are positive, so that their products have logarithms.
    factors = map(np.abs, random_inputs(shapes[1:], dtype))
    return [random_csr(shapes[0], workload.entries_per_row, dtype), *factors]


def widened(x: Array) -> Array:
    """Integers keep their type, since their products wrap."""
    if isinstance(x, Csr):
        return x.converted(widened)
    return x.astype(np.float64) if x.dtype.kind == "f" else x


class Reference:
    def __init__(self, workload: Workload, inputs: Sequence[Array]) -> None:
        exact = [widened(x) for x in inputs]
        self.scores = workload.scores and workload.scores(*(x.astype(np.float64) for x in inputs))
        self.results = () if workload.scores else workload.expression(np, *exact)

    def error(self, results: Sequence[Array]) -> float:
        """The largest relative error. A position counts by its score, as near ties may differ."""
        if self.scores is None:
            pairs = list(zip(results, self.results, strict=True))
        else:
            chosen = np.take_along_axis(self.scores, results[0][:, None], axis=1)
            pairs = [(chosen[:, 0], self.scores.min(axis=1))]
        return float(np.max([relative_error(*pair) for pair in pairs]))


def relative_error(result: Array, reference: Array) -> float:
    if np.shape(result) != np.shape(reference):
        return np.inf
    reference = np.asarray(reference, dtype=np.float64)
    return float(np.linalg.norm(np.ravel(result - reference)) / np.linalg.norm(np.ravel(reference)))
