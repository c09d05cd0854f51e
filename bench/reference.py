"""Inputs, and the check of every system's results against float64."""

from collections.abc import Sequence

import numpy as np

from workloads import Array, Shape, Workload

# Relative to the norm of the reference. TF32 and half precision are ten times worse or more.
TOLERANCE = 2e-5


def random_inputs(shapes: Sequence[Shape], dtype: str) -> list[Array]:
    """Uniform numbers whose mean is not zero, so that their sums do not cancel."""
    generator = np.random.default_rng(1)
    if dtype == "uint8":
        return [generator.integers(0, 256, shape, dtype=np.uint8) for shape in shapes]
    return [generator.random(shape, dtype=np.dtype(dtype)) * 2 - 0.9 for shape in shapes]


class Reference:
    def __init__(self, workload: Workload, inputs: Sequence[Array]) -> None:
        # Integers keep their type, since their products wrap.
        exact = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in inputs]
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
