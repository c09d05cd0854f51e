"""What the benchmark computes. expressions.cpp repeats some of it for widths.cpp."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Array = Any
Arrays = tuple[Array, ...]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class Csr:
    """A sparse input. Each system takes the parts that its form of the work needs."""

    row_starts: Array
    columns: Array
    values: Array
    rows: Array
    shape: Shape

    def converted(self, convert: Callable[[Array], Array]) -> "Csr":
        starts, columns, values, rows = map(
            convert, (self.row_starts, self.columns, self.values, self.rows)
        )
        return Csr(starts, columns, values, rows, self.shape)

    @property
    def nbytes(self) -> int:
        return int(self.row_starts.nbytes + self.columns.nbytes + self.values.nbytes)


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    # Takes lanefuse, numpy, torch or jax.numpy, and then the inputs.
    expression: Callable[..., Arrays]
    rows: int
    columns: int
    shapes: Callable[[int, int], list[Shape]]
    # For a result of positions: the scores that it must minimise along rows.
    scores: Callable[..., Array] | None = None
    # Lanefuse runs it through lf.compile.
    compiled: bool = False
    # If not 0, the first input is sparse, with about this many entries in a row.
    entries_per_row: int = 0

    def varied_size(self, row_factor: float, odd: bool) -> tuple[int, int]:
        """The rows and columns. `odd` takes one from each."""
        return max(1, round(self.rows * row_factor)) - odd, self.columns - odd


def row_sums(x: Array) -> Array:
    return x.sum(axis=1, keepdims=True)


def log_softmax(xp: Any, x: Array) -> Arrays:
    if hasattr(xp, "log_softmax"):
        return (xp.log_softmax(x, 1),)
    shifted = x - x.max(axis=1, keepdims=True)
    return (shifted - xp.log(row_sums(xp.exp(shifted))),)


def mv_chain(xp: Any, x: Array, v: Array) -> Arrays:
    return (x.T @ (x @ v),)


def logreg_grad(xp: Any, x: Array, w: Array, y: Array) -> Arrays:
    z = x @ w
    chances = xp.sigmoid(z) if hasattr(xp, "sigmoid") else 1 / (1 + xp.exp(-z))
    return (x.T @ (chances - y),)


def mlogreg_hv(xp: Any, x: Array, v: Array, p: Array) -> Arrays:
    q = p * (x @ v)
    return (x.T @ (q - p * row_sums(q)),)


def cbind_row(xp: Any, x: Array, y: Array) -> Arrays:
    z = xp.concat([2 * x, xp.exp(y), row_sums(x)], axis=1)
    return (z / row_sums(xp.abs(z)),)


def outer_loss(xp: Any, s: Any, u: Array, v: Array) -> Arrays:
    if isinstance(s, Csr):
        return ((s.values * xp.log(xp.einsum("ek,ek->e", u[s.rows], v[s.columns]) + 1e-6)).sum(),)
    if xp.__name__ == "lanefuse":
        return ((s * xp.log(u @ v.T + 1e-6)).sum(),)
    products = xp.sparse.sampled_addmm(s, u, v.T, beta=0)
    return ((s.values() * xp.log(products.values() + 1e-6)).sum(),)


def centre_distances(x: Array, centres: Array) -> Array:
    return row_sums(centres * centres).T - 2 * (x @ centres.T)


def vectors(rows: int, _columns: int) -> list[Shape]:
    return [(rows,)] * 3


def matrix(rows: int, columns: int) -> list[Shape]:
    return [(rows, columns)]


def matrix_and_vector(rows: int, columns: int) -> list[Shape]:
    return [(rows, columns), (columns,)]


# Measures the read bandwidth that floors are worked out from.
READ_ALL = Workload("read_all", "", lambda xp, x: (x.sum(),), 2**28, 1, lambda n, _: [(n,)])

WORKLOADS = [
    Workload("cell_tanh", "cell", lambda xp, x, y, z: (xp.tanh(x * y + z),), 2**26, 1, vectors),
    Workload(
        "cell_transposed",
        "cell",
        lambda xp, x, y: (xp.tanh(x.T) + y,),
        8192,
        8192,
        lambda n, m: [(m, n), (n, m)],
    ),
    Workload("sum_xyz", "cell", lambda xp, x, y, z: ((x * y * z).sum(),), 2**26, 1, vectors),
    Workload(
        "multi_agg",
        "cell",
        lambda xp, x, y, z: ((x * y).sum(), (x * z).sum(), (x * x).sum()),
        2**26,
        1,
        vectors,
    ),
    Workload(
        "col_moments",
        "cell",
        lambda xp, x: (x.sum(axis=0), (x * x).sum(axis=0)),
        2**21,
        100,
        matrix,
    ),
    Workload(
        "row_argmax",
        "cell",
        lambda xp, x: (x.argmax(axis=1),),
        2**17,
        1000,
        matrix,
        scores=lambda x: -x,
    ),
    Workload("log_softmax", "row", log_softmax, 2**17, 1000, matrix),
    Workload("mv_chain_1000", "row", mv_chain, 2**18, 1000, matrix_and_vector),
    Workload("mv_chain_10", "row", mv_chain, 2**24, 10, matrix_and_vector),
    Workload("logreg_grad", "row", logreg_grad, 2**21, 100, lambda n, m: [(n, m), (m,), (n,)]),
    Workload("mlogreg_hv", "row", mlogreg_hv, 2**21, 100, lambda n, m: [(n, m), (m, 4), (n, 4)]),
    Workload("cbind_row", "row", cbind_row, 2**20, 100, lambda n, m: [(n, m), (n, 27)]),
    Workload(
        "kmeans_assign",
        "row",
        lambda xp, x, centres: (centre_distances(x, centres).argmin(axis=1),),
        2**22,
        32,
        lambda n, m: [(n, m), (8, m)],
        scores=centre_distances,
    ),
    Workload(
        "matmul", "product", lambda xp, x, y: (x @ y.T,), 2048, 1024, lambda n, m: [(n, m)] * 2
    ),
    Workload(
        "outer_loss",
        "outer",
        outer_loss,
        100_000,
        32,
        lambda n, rank: [(n, n), (n, rank), (n, rank)],
        entries_per_row=100,
    ),
    Workload(
        "small_chain",
        "small",
        lambda xp, x, y, z: (xp.tanh(x * y + z).sum(),),
        1000,
        1,
        vectors,
        compiled=True,
    ),
]
