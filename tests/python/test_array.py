import copy
import ctypes
import pickle

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same, run_python

DTYPES = [dtype.name for dtype in lf.DType]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_goes_in_and_comes_back(device, dtype):
    host = (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype)
    x = lf.asarray(host, device=device)
    assert (x.dtype, x.shape, x.device, x.nbytes) == (
        lf.DType[dtype],
        (2, 3, 4),
        device,
        host.nbytes,
    )
    assert_same(x, host)
    assert x.tolist() == host.tolist()
    assert_same(pickle.loads(pickle.dumps(x)), host)


LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[1], (5, 4)),
    "big-endian": lambda a: a.astype(">f4"),
    "empty": lambda a: a[:0],
    "no axes": lambda a: a[1, 2, ...],
    "scalar": lambda a: a[1, 2],
    "field": lambda a: np.rec.fromarrays([a.astype("u1"), a], names="tag,value").value,
    "misaligned": lambda a: np.frombuffer(b"\0" + a.tobytes(), "f4", offset=1),
    "memoryview": memoryview,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_on_the_host_is_read(device, layout):
    host = LAYOUTS[layout](np.arange(12, dtype="f4").reshape(3, 4))
    assert_same(lf.asarray(host, device=device), host, "f4")


@pytest.mark.parametrize(
    ("given", "dtype"),
    [
        (True, "bool"),
        (3, "int64"),
        (0.5, "float32"),
        ([[1, 2], (3, True)], "int64"),
        ([1, 2.5], "float32"),
        ([], "float32"),
        ([np.float64(0.1), 2], "float64"),
        (range(4), "int64"),
        ([np.arange(2.0), np.ones(2)], "float64"),
        ((ctypes.c_int16 * 2)(1, -2), "int16"),
    ],
)
def test_python_objects_get_the_default_types(device, given, dtype):
    assert_same(lf.asarray(given, device=device), given, dtype)


def test_asarray_copies_unless_told_not_to(cpu):
    host = np.arange(4.0)
    copied, shared = lf.asarray(host, device=cpu), lf.asarray(host, device=cpu, copy=False)
    host[0] = 9
    assert (copied.tolist()[0], shared.tolist()[0]) == (0, 9)
    assert np.shares_memory(np.asarray(shared, copy=False), host)
    assert not np.shares_memory(np.asarray(shared), host)
    with pytest.raises(ValueError, match="the type differs"):
        lf.asarray(host, lf.float32, copy=False)


def test_assignment_changes_that_object_alone(device):
    x = lf.arange(6, device=device)
    same, view, doubled = x, x[:3], x * 2
    x[1] = 50
    x += 1
    view[0] = -1
    assert same.tolist() == [1, 51, 3, 4, 5, 6]
    assert view.tolist() == [-1, 1, 2]
    assert doubled.tolist() == [0, 2, 4, 6, 8, 10]
    for duplicate in (copy.copy(x), copy.deepcopy(x), x.copy()):
        duplicate[0] = 0
        assert int(x[0]) == 1


def test_a_refused_update_leaves_the_array_as_it_was(device):
    x = lf.arange(3, device=device)
    with pytest.raises(TypeError, match="float32"):
        x += 0.5
    with pytest.raises(ValueError, match=r"\(2, 3\)"):
        x += lf.ones((2, 3), lf.int64, device=device)
    assert x.tolist() == [0, 1, 2]


def test_numbers_and_numpy_arrays_are_operands_on_either_side(device, rng):
    a, b = rng.random((2, 3, 3), "f4") + 1
    x = lf.asarray(a, device=device)
    for compute in (
        lambda x: 2 - x / 3,
        lambda x: b * x - b,
        lambda x: b @ x @ b.T,
        lambda x: np.float32(2) ** -x % 0.75,
    ):
        assert compute(x).device == device
        assert_close(compute(x), compute(a))


def test_a_list_keeps_its_digits_beside_float64(device):
    x = lf.asarray([0.1, 0.2], lf.float64, device=device)
    assert (x == [0.1, 0.2]).tolist() == lf.isin(x, [0.2, 0.1]).tolist() == [True, True]


def test_the_order_of_operands_does_not_change_the_type(device):
    x = lf.ones(2, device=device)
    for other in (np.float64(2), np.arange(2), np.ones(2)):
        assert (other * x).dtype is (x * other).dtype


def test_floats_in_a_list_lose_no_digits_beside_float64(device):
    host, tenths = np.array([0.1, 0.2]), [0.1, 0.1]
    x = lf.asarray(host, device=device)
    assert_same(x * tenths, host * tenths)
    assert_same(lf.isin(x, [0.1]), [True, False])
    assert_same(lf.where(x > 0.15, tenths, x), tenths)
    assert_same(lf.concat([x, tenths]), [0.1, 0.2, 0.1, 0.1])
    assert_same(lf.asarray([x[1], 0.1]), [0.2, 0.1])
    assert_same(lf.take(x, [1]), [0.2])
    assert (x.astype(lf.float32) * tenths).dtype == lf.float32


def test_a_range_is_an_operand(device):
    assert_same(lf.arange(3, device=device) == range(2, -1, -1), [False, True, False])


def test_what_is_no_array_of_numbers_is_refused():
    for scalar in (np.datetime64("2020-01-01"), np.timedelta64(3, "s")):
        with pytest.raises(TypeError, match="not supported"):
            lf.asarray(scalar)
    endless = [1]
    endless.append(endless)
    with pytest.raises(ValueError, match="contain themselves"):
        lf.asarray(endless)


def test_a_tensor_that_can_stand_for_an_int_keeps_its_axes_as_an_index(device):
    class Tensor:
        """Like PyTorch's, it is no sequence."""

        def __init__(self, positions):
            self.host = np.array(positions)

        def __getattr__(self, name):
            return getattr(self.host, name)

        def __index__(self):
            return self.host.item()

    x = lf.arange(3, device=device)
    for positions in (1, [1], [2, 0], [True, False, True]):
        assert_same(x[Tensor(positions)], np.arange(3)[positions])


def test_pandas_objects_are_arrays_on_the_host(device):
    pandas = pytest.importorskip("pandas")
    x = lf.asarray(pandas.DataFrame({"filled": [4, 5]}), device=device)
    assert_same(x[pandas.Series([1, -2])], [[5], [4]])
    for outside in (pandas.Series([0, 2]), pandas.RangeIndex(3)):
        with pytest.raises(IndexError, match="out of range"):
            x[outside]


def test_types_and_devices_equal_their_other_spellings(device):
    assert all(lf.float32 == same for same in ("float32", np.float32, np.dtype("f4")))
    assert all(lf.float32 != other for other in ("f8", float, None, lf.int32, np.ones(2)))
    assert (device == device.name, device == "abacus") == (True, False)


def test_an_array_of_one_element_stands_for_a_number(device):
    three = lf.asarray(3, device=device)
    assert ("abcd"[three], float(three), bool(three), complex(three)) == ("d", 3.0, True, 3 + 0j)
    assert f"{three / 4:.3f} {three}" == "0.750 3"
    assert [row.tolist() for row in lf.eye(2, device=device)] == [[1, 0], [0, 1]]


def test_it_prints_as_nested_rows():
    x = lf.asarray([[1, 2], [3, 4]], device="check")
    assert repr(x) == "Array([[1, 2],\n       [3, 4]], dtype=int64, device='check')"
    assert str(x) == "[[1, 2],\n [3, 4]]"
    assert str(lf.zeros(10_000, lf.int8)) == "[0, 0, 0, ..., 0, 0, 0]"


def test_numpys_functions_give_numpys_results(device, rng):
    host = rng.integers(1, 9, (3, 4), "i4")
    x = lf.asarray(host, device=device)
    for lazy in (
        np.sqrt,
        np.negative,
        np.conj,
        lambda x: np.vecdot(x, x),
        lambda x: np.true_divide(x, 2),
        lambda x: np.add(host, x),
    ):
        assert isinstance(lazy(x), lf.Array)
        assert_same(lazy(x), lazy(host))
    assert_same(np.less(x.astype("uint8"), 300), host > 0)
    for on_host in (
        np.median,
        np.add.reduce,
        np.cumsum,
        lambda x: np.vstack([x, x]),
        np.gcd.reduce,
    ):
        assert_same(on_host(x), on_host(host))
    assert_same(np.multiply(x, 1j), host * 1j)
    total = np.zeros((3, 4))
    total += x
    assert_same(total, host, "f8")


def test_numpy_cannot_write_into_a_copy_unnoticed(device):
    x = lf.zeros(3, device=device)
    for write in (
        lambda: np.add(x, 1, out=x),
        lambda: np.copyto(x, 1),
        lambda: np.copyto(dst=x, src=1),
        lambda: np.add.at(x, 0, 1),
        lambda: np.clip(x, 1, 2, x),
        lambda: np.dot(np.eye(3, dtype="f4"), x, x),
    ):
        with pytest.raises(TypeError, match="cannot write into an Array"):
            write()


def test_a_pickle_can_leave_its_elements_out_of_band(device):
    buffers = []
    stored = pickle.dumps(lf.arange(1000, device=device), 5, buffer_callback=buffers.append)
    assert len(stored) < 200
    assert_same(pickle.loads(stored, buffers=buffers), np.arange(1000))


def test_a_pickle_of_the_first_release_opens_without_its_device():
    stored = (
        b"clanefuse._core\n_restore\n(C\x04\x01\x00\xfe\xff(K\x02tX\x05\x00\x00\x00int16"
        b"X\x07\x00\x00\x00cuda:99tR."
    )
    assert_same(pickle.loads(stored), [1, -2], "int16")


def test_functions_types_and_devices_can_be_pickled(device):
    for thing in (lf.tanh, lf.nn.relu, lf.random.normal, lf.Array.sum, lf.float32, device):
        assert pickle.loads(pickle.dumps(thing)) == thing


def test_the_videocore_runs_what_its_types_allow():
    x = lf.asarray([1.0, 2.0, 3.0], device="vc4-sim")
    assert float(lf.sum(x * x)) == 14
    assert_close(np.sqrt(lf.asarray([4, 9], lf.int32, device="vc4-sim")), [2, 3])


def test_importing_it_loads_no_other_library_and_hides_no_builtin():
    printed = run_python("""
        import builtins, sys
        from lanefuse import *
        print(float(tanh(zeros(()))), "numpy" in sys.modules, TypeError is builtins.TypeError)
    """)
    assert printed == "0.0 False True\n"
