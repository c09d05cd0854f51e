"""Sparse matrices to and from SciPy, which is imported only here."""

from typing import Any

from . import _core, _errors
from ._core import Array, Device
from ._dtypes import DType


def from_scipy(matrix: Any, dtype: DType | None, device: Device | None) -> Array:
    if matrix.ndim != 2:
        raise _errors.ShapeError(f"asarray: a sparse array must have 2 axes, not {matrix.ndim}")
    csr = matrix.tocsr()
    values = _core.asarray(csr.data[: csr.nnz], dtype, device=device)
    return _core.from_csr(csr.indptr, csr.indices[: csr.nnz], values, csr.shape)


def to_scipy(x: Array) -> Any:
    import scipy.sparse

    if x.dtype is DType.float16:
        raise _errors.TypeError("to_scipy: SciPy has no sparse float16; convert with astype")
    row_starts, columns, values = (part.__array__() for part in _core.csr_parts(x.to_csr()))
    return scipy.sparse.csr_array((values, columns, row_starts), shape=x.shape)
