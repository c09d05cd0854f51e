import pickle

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same


def compose(f, g):
    """Of maps x -> a * x + b."""
    return f[0] * g[0], f[1] * g[0] + g[1]


def test_a_python_function_is_traced_once(device, rng):
    calls = []
    saturating = lf.Monoid(0, lambda a, b: calls.append(1) or lf.minimum(a + b, 100))
    keys, values = rng.integers(-1, 7, 200), rng.integers(0, 8, 200, "i4")
    expected = np.minimum([values[keys == k].sum() for k in range(6)], 100)
    for _ in range(2):
        bins = lf.reduce_by_index(lf.zeros(6, lf.int32, device=device), keys, values, saturating)
        assert_same(bins, expected, "i4")
    assert int(lf.reduce(lf.asarray(values, device=device), saturating)) == 100
    assert len(calls) == 1


def test_a_monoid_over_tuples_scans_in_order(device, rng):
    a, b = rng.integers(-1, 2, 50), rng.integers(0, 9, 50)
    states = [0]
    for scale, shift in zip(a, b, strict=True):
        states.append(states[-1] * scale + shift)
    linear = pickle.loads(pickle.dumps(lf.Monoid((1, 0), compose)))
    parts = lf.asarray(a, device=device), b
    assert_same(lf.scan(parts, linear, include_initial=True)[1], states)
    assert int(lf.reduce(list(parts), linear)[1]) == states[-1]


def test_argmax_by_index(device, rng):
    keys, values = rng.integers(0, 4, 60), rng.random(60, "f4")
    start = lf.full(4, -1.0, device=device), lf.full(4, -1, device=device)
    _, where = lf.reduce_by_index(start, keys, (values, np.arange(60)), lf.monoid.argmax)
    assert_same(where, [np.where(keys == k, values, -1).argmax() for k in range(4)])


def test_the_builtins_are_pickled_and_shown_by_name():
    assert pickle.loads(pickle.dumps(lf.monoid.max)) is lf.monoid.max
    assert repr(lf.monoid.add) == "lanefuse.monoid.add"


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda a, b: a if a > b else b, lf.InvalidArgument, "where"),
        (lambda a, b: None, TypeError, "NoneType"),
        (lambda a, b: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_bad_operator_fails_at_the_call(device, function, error, words):
    with pytest.raises(error, match=words):
        lf.reduce(lf.ones(3, device=device), lf.Monoid(0, function))


def test_counting_matches_numpy(device, rng):
    keys, weights = rng.integers(0, 9, 300), rng.random(300, "f4")
    own = lf.asarray(keys, device=device)
    assert_same(lf.bincount(own, 12, strategy="sort"), np.bincount(keys, minlength=12))
    assert_close(lf.bincount(own, 9, weights, deterministic=True), np.bincount(keys, weights))
    assert_close(lf.segment_sum(weights, own, 9), np.bincount(keys, weights))
    expected = np.zeros((9, 3), "i8")
    np.add.at(expected, (keys, keys % 3), 2)
    grid = lf.zeros((9, 3), lf.int64, device=device)
    assert_same(lf.reduce_by_index(grid, (own, own % 3), 2, lf.monoid.add), expected)
    assert_same(lf.scatter_add(grid[:, 0], own, 1), np.bincount(keys))
    with pytest.raises(ValueError, match="'fastest' is none of 'automatic'"):
        lf.bincount(own, 9, strategy="fastest")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 7, "range": (0.1, 0.8)},
        {"bins": [0, 0.1, 0.3, 1]},
        {"bins": 4, "density": True},
    ],
    ids=str,
)
def test_histogram_matches_numpy(device, rng, options):
    host = np.append(rng.random(200), 0.1)
    found = lf.histogram(lf.asarray(host, device=device), **options)
    for part, expected in zip(found, np.histogram(host, **options), strict=True):
        assert_close(part, expected, 1e-12)


@pytest.mark.parametrize(
    "options", [{"bins": 3}, {"bins": (2, [0, 0.4, 1]), "range": [(0, 1)] * 2}]
)
def test_histogram2d_matches_numpy(device, rng, options):
    x, y = rng.random((2, 100))
    found = lf.histogram2d(lf.asarray(x, device=device), y, **options)
    for part, expected in zip(found, np.histogram2d(x, y, **options), strict=True):
        assert_close(part, expected, 1e-12)
