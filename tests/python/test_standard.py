"""The array API standard's functions and NumPy's indexing, compared with NumPy."""

import inspect

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same

CUBE = (np.arange(24, dtype="i4") * 7 % 11).reshape(2, 3, 4)

# Each takes a namespace and CUBE in it.
CALLS = {
    "tril": lambda xp, x: xp.tril(x, k=1),
    "triu": lambda xp, x: xp.triu(x, k=-1),
    "eye": lambda xp, x: xp.eye(3, 4, k=2, dtype=x.dtype, device=x.device),
    "linspace": lambda xp, x: xp.linspace(0, 2, 4, dtype=float, device=x.device, endpoint=False),
    "meshgrid": lambda xp, x: xp.meshgrid(x[0, 0], x[1, :, 0]),
    "meshgrid ij": lambda xp, x: xp.meshgrid(x[0, 0], x[1, :, 0], indexing="ij"),
    "imag": lambda xp, x: xp.imag(x),
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=(0, -1)),
    "moveaxis": lambda xp, x: xp.moveaxis(x, (0, 1), (2, 0)),
    "roll": lambda xp, x: xp.roll(x, 5),
    "roll along axes": lambda xp, x: xp.roll(x, (1, -1), axis=(1, 2)),
    "repeat": lambda xp, x: xp.repeat(x, 2),
    "repeat each": lambda xp, x: xp.repeat(x, [2, 0, 1], axis=1),
    "tile": lambda xp, x: xp.tile(x, (2, 1, 1, 2)),
    "diff": lambda xp, x: xp.diff(x, n=2, axis=1, prepend=x[:, :1]),
    "diff to a number": lambda xp, x: xp.diff(x, append=np.int32(3)),
    "tensordot": lambda xp, x: xp.tensordot(x, x[0]),
    "tensordot over pairs": lambda xp, x: xp.tensordot(x, x, axes=([0, 2], [0, 2])),
    "searchsorted": lambda xp, x: xp.searchsorted(xp.sort(x[0, 0]), x, side="right"),
    "sorter": lambda xp, x: xp.searchsorted(x[0, 0], 7, sorter=xp.argsort(x[0, 0])),
    "isin": lambda xp, x: xp.isin(x, [3, 7], invert=True),
    "transpose": lambda xp, x: (x.transpose(), x.transpose(1, 0, 2), x.transpose((2, 0, 1))),
    "swapaxes": lambda xp, x: (x.swapaxes(0, -1), x.swapaxes(1, -2)),
    "ravel": lambda xp, x: x.mT.ravel(),
    "cumsum": lambda xp, x: (x.cumsum(), x.cumprod(1)),
    "argsort": lambda xp, x: x.argsort(1, stable=True),
    "an axis by position": lambda xp, x: (x.sum(0), x.max(1)),
    "dot": lambda xp, x: (x.dot(x[0].T), x[0].dot(x.mT), x.dot(x[0, 0, 1])),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_gives_what_numpys_does(device, name):
    actual, expected = CALLS[name](lf, lf.asarray(CUBE, device=device)), CALLS[name](np, CUBE)
    if not isinstance(expected, tuple):
        actual, expected = (actual,), (expected,)
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.device == device
        assert_same(ours, theirs)


def test_the_distinct_elements_come_in_named_tuples(device):
    x, expected = lf.asarray(CUBE, device=device), np.unique_all(CUBE)
    assert_same(lf.unique_values(x), expected.values)
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        parts = getattr(lf, name)(x)
        assert parts._fields == getattr(np, name)(CUBE)._fields
        for field, part in parts._asdict().items():
            assert_same(part, getattr(expected, field))


def test_rounding_takes_decimals(device):
    host = np.array([1234.5678, -0.126, 2.5])
    x = lf.asarray(host, device=device)
    for decimals in (0, 2, -2):
        assert_close(x.round(decimals), host.round(decimals), 1e-15)
    assert_same(lf.asarray([3e38, np.inf], device=device).round(2), [3e38, np.inf], "f4")
    assert_same(lf.arange(3, device=device).round(2), np.arange(3))
    assert_same(lf.asarray([1.234e-3], lf.float16, device=device).round(5), [1.23e-3], "f2")
    assert (round(x[0], 1), round(x[2])) == (1234.6, 2)
    with pytest.raises(ValueError, match="within 308"):
        x.round(-400)


def test_in_asks_about_elements(device):
    x = lf.asarray(CUBE, device=device)
    assert (10 in x, 11 in x) == (True, False)


def test_types_and_shapes_promote_without_arrays():
    assert lf.result_type(lf.zeros(1, lf.int8), lf.uint8, 1) == lf.int16
    assert lf.result_type(0.5, np.zeros(1, "i4")) == lf.float32
    assert lf.result_type(lf.int64, lf.uint64, lf.float64) == lf.float64
    assert lf.result_type(np.dtype("i2"), np.uint16) == lf.int32
    assert lf.can_cast(lf.zeros(1, lf.uint8), lf.int16)
    assert not lf.can_cast(lf.float64, lf.float32)
    assert lf.broadcast_shapes((3, 1), (2, 1, 4), ()) == (2, 3, 4)
    with pytest.raises(ValueError, match="an array or a type"):
        lf.result_type(1, 2.0)


def test_functions_and_methods_can_be_inspected():
    def form(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert form(lf.max) == form(lambda x, *, axis=None, keepdims=False: None)
    assert form(lf.meshgrid) == form(lambda *arrays, indexing="xy": None)
    assert form(lf.ones(1).clip) == form(lambda min=None, max=None: None)
    for scope in (lf, lf.Array, lf.nn, lf.random):
        for function in vars(scope).values():
            if len(getattr(function, "__nb_signature__", ())) == 1:
                assert isinstance(function.__signature__, inspect.Signature)


KEYS = {
    "list": np.s_[[1, 0, -1]],
    "empty list": np.s_[:, []],
    "range": np.s_[..., range(1, 3)],
    "tuple within": np.s_[0, (2, 0)],
    "adjacent": np.s_[:, np.array([[0], [2]]), np.array([3, 1], "u1")],
    "apart": np.s_[np.array([1, 0]), None, ::-1, np.array([-1, 2])],
    "position apart": np.s_[1, :, np.array([3, 0])],
    "no axes": np.s_[np.array(1), 1:],
    "numpy's int": np.s_[np.int8(-1)],
    "mask": np.s_[CUBE > 4],
    "leading mask": np.s_[CUBE[..., 0] > 4, 1:3],
    "mask and list": np.s_[[True, False], :, [0, 3]],
    "true": np.s_[True],
    "false": np.s_[:, np.False_],
}


@pytest.mark.parametrize("name", KEYS)
def test_indexing_and_assignment_follow_numpy(device, name):
    key = KEYS[name]
    moved = tuple(
        lf.asarray(item, device=device) if isinstance(item, np.ndarray) else item
        for item in (key if isinstance(key, tuple) else (key,))
    )
    for given in (key, moved):
        x, host = lf.asarray(CUBE, device=device), CUBE.copy()
        assert_same(x[given], host[key])
        x[given] += 100
        host[key] += 100
        assert_same(x, host)
        x[given] = host[key] = -1
        assert_same(x, host)


@pytest.mark.parametrize(
    "key", [[0, 2], np.s_[..., [[-5]]], np.s_[CUBE[..., 0] > 4, np.array([4])], 0.5, [0.5], b"a"]
)
def test_a_bad_index_from_the_host_is_refused(device, key):
    x = lf.asarray(CUBE, device=device)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    assert_same(x, CUBE)


def test_an_array_index_out_of_range_gives_zero_and_is_dropped(device):
    x, at = lf.arange(1, 4, device=device), lf.asarray([2, 3], device=device)
    assert x[at].tolist() == [3, 0]
    x[at] = 9
    assert x.tolist() == [1, 2, 9]


def test_assigned_values_take_the_arrays_type_if_they_are_of_its_kind(device):
    small, precise = lf.zeros(3, lf.int8, device=device), lf.zeros(2, lf.float64, device=device)
    small[:2] = [1, 2]
    small[2:] = np.array([3])
    precise[:] = [0.1, 2**40 + 1]
    assert_same(small, [1, 2, 3], "i1")
    large = lf.zeros(2, lf.uint64, device=device)
    large[:] = [2**63, 1]
    assert large.tolist() == [2**63, 1]
    assert_same(precise, [0.1, 2**40 + 1])
    for values, error in [([0.5], TypeError), (np.array([0.5]), TypeError), ([300], OverflowError)]:
        with pytest.raises(error):
            small[:1] = values


def test_a_compiled_function_indexes_with_its_arguments(device):
    @lf.compile
    def clipped_row(x, row):
        x = x[row][[2, 0]]
        x[x > 4] = 4
        return x

    for row in (0, 1):
        actual = clipped_row(lf.asarray(CUBE, device=device), lf.asarray(row, device=device))
        assert_same(actual, np.minimum(CUBE[row][[2, 0]], 4))
