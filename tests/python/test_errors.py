import errno
import pickle

import numpy as np
import pytest

import lanefuse as lf

BUILTINS = (IndexError, ValueError, TypeError, OverflowError, RuntimeError)
MISTAKES = [
    (lambda x: x + lf.ones(4, device=x.device), ValueError, r"\(2, 3\).*\(4,\)"),
    (lambda x: x[5], IndexError, "5"),
    (lambda x: x.sum(axis=2), (IndexError, ValueError), "axis 2"),
    (lambda x: x.sum(axis=(0, -2)), (IndexError, ValueError), "axis 0 twice"),
    (lambda x: x.sum().sum(axis=0), (IndexError, ValueError), "no axes"),
    (lambda x: x.reshape(4), ValueError, r"\(2, 3\)"),
    (lambda x: x.astype("uint8") + 300, (OverflowError,), "300"),
    (lambda x: x.astype("complex64"), TypeError, "complex64"),
    (lambda x: x & x, TypeError, "float32"),
    (lambda x: bool(x), ValueError, "lf.any or lf.all"),
    (lambda x: float(x), TypeError, "not one number"),
    (lambda x: lf.exp("text"), TypeError, "exp: .* not str"),
    (lambda x: lf.zeros((2.5,)), TypeError, "expected an int, not float"),
    (lambda x: lf.asarray([[1, 2], [3]]), ValueError, "differ in length"),
    (lambda x: lf.asarray(np.array(["a"])), TypeError, "not supported"),
    (lambda x: x + np.ma.masked_less([1, 2, 3], 2), ValueError, "mask would be lost"),
    (lambda x: lf.asarray(2**64), (OverflowError,), "64 bits"),
    (lambda x: lf.cumulative_sum(x), ValueError, "choose one with axis="),
    (lambda x: lf.reduce(x, np.add), TypeError, "lf.monoid.add"),
    (lambda x: x + x.to("vc4-sim"), ValueError, "vc4-sim"),
    (lambda x: lf.device("abacus"), RuntimeError, "abacus"),
]


@pytest.mark.parametrize(("mistake", "builtin", "words"), MISTAKES)
def test_a_mistake_is_named_by_the_exception_that_numpy_raises(device, mistake, builtin, words):
    with pytest.raises(builtin, match=words) as caught:
        mistake(lf.ones((2, 3), device=device))
    due = builtin if isinstance(builtin, tuple) else (builtin,)
    assert tuple(kind for kind in BUILTINS if isinstance(caught.value, kind)) == due
    assert isinstance(caught.value, lf.Error if builtin is RuntimeError else lf.InvalidArgument)
    assert "pp:" not in str(caught.value)
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)


def test_an_axis_must_be_named():
    with pytest.raises(TypeError):
        lf.max(lf.ones(3), 0)


def test_a_missing_file_is_the_systems_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.npy") as caught:
        lf.load(tmp_path / "absent.npy")
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert isinstance(error, lf.IoError)
        assert (error.errno, str(error)) == (errno.ENOENT, str(caught.value))


def test_work_can_be_retried_after_running_out_of_memory(device):
    x = lf.arange(50_000, device=device) * 2
    lf.set_memory_limit(device, lf.stats(device).bytes_in_use + 1000)
    try:
        with pytest.raises(MemoryError):
            lf.eval(x)
    finally:
        lf.set_memory_limit(device, 0)
    assert int(x[-1]) == 99_998
