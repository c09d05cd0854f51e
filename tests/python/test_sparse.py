import pickle

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same

sparse = pytest.importorskip("scipy.sparse", reason="there is no SciPy")


@pytest.fixture
def dense(rng):
    return rng.random((7, 5)) * (rng.random((7, 5)) < 0.3)


@pytest.mark.parametrize(
    "form", ["csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array"]
)
def test_any_of_scipys_forms_goes_in_and_comes_back(device, dense, form):
    s = lf.asarray(getattr(sparse, form)(dense), device=device)
    assert (s.is_sparse, s.nnz, s.device) == (True, np.count_nonzero(dense), device)
    assert_same(lf.to_scipy(s * 2).toarray(), dense * 2)
    assert_close(s @ np.arange(5.0), dense @ np.arange(5.0))


def test_unsorted_and_repeated_entries_are_summed(device):
    untidy = sparse.csr_array(([1.0, 2.0, 4.0], [2, 0, 2], [0, 3, 3]), shape=(2, 3))
    assert lf.asarray(untidy, lf.float32, device=device).tolist() == [[2, 0, 5], [0, 0, 0]]


def test_it_can_be_taken_apart_and_pickled(device, dense):
    s = lf.asarray(dense, device=device).to_csr()
    for same in (
        lf.from_triplets(*lf.triplets(s), s.shape),
        lf.from_csr(*lf.csr_parts(s), s.shape),
        pickle.loads(pickle.dumps(s)),
    ):
        assert same.is_sparse
        assert_same(same.to_dense(), dense)
