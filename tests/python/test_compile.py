import collections
import dataclasses
import functools
import gc
import pickle
import weakref

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True)
class Model:
    weight: object
    name: str


def counted(function, **options):
    traces = []

    def tracing(*args, **kwargs):
        traces.append(args)
        return function(*args, **kwargs)

    return lf.compile(tracing, **options), traces


def test_it_is_traced_once_for_each_form_and_replayed_as_one_kernel(device, rng):
    step, traces = counted(lambda x, rate: lf.tanh(x * rate + 1))
    for size, rate in [(5, 0.5), (5, 2.0), (6, 2.0), (5, -1.0)]:
        host = rng.random(size, "f4")
        x = lf.asarray(host, device=device)
        before = lf.stats(device).launches
        result = step(x, rate)
        assert lf.stats(device).launches == before + 1
        assert_close(result, np.tanh(host * rate + 1))
    assert len(traces) == 2


def test_arguments_and_results_keep_their_form(device):
    x = lf.arange(3, device=device)
    tree = {"b": [x, (x + 1, None)], 7: Pair(Model(x + 2, "m"), True)}
    result = lf.compile(lambda tree: tree)(tree=tree)
    assert list(result) == ["b", 7]
    assert (type(result["b"]), result["b"][1][1], result[7].second) == (list, None, True)
    assert result[7].first.name == "m"
    found = [result["b"][0], result["b"][1][0], result[7].first.weight]
    assert [part.tolist() for part in found] == [[0, 1, 2], [1, 2, 3], [2, 3, 4]]


def test_a_dataclass_keeps_what_it_set_beside_its_fields(device):
    @dataclasses.dataclass
    class Settings:
        size: int
        scale = 1

        def __post_init__(self):
            self.scale = 2 * self.size

        @functools.cached_property
        def log(self):
            return object()

    x = lf.arange(2, device=device)
    for static in ((), 1):
        scaled = lf.compile(lambda x, settings: x * settings.scale, static_argnums=static)
        settings = Settings(5)
        assert settings.log is not None
        assert scaled(x, settings).tolist() == [0, 10]
        settings.scale = 3
        assert scaled(x, settings).tolist() == [0, 3]


def test_an_ordered_dict_keeps_its_own_order(device):
    parts = collections.OrderedDict((k, lf.full(1, k, device=device)) for k in range(3))
    parts.move_to_end(0)
    assert lf.compile(lambda parts: lf.concat(parts.values()))(parts).tolist() == [1, 2, 0]


@pytest.mark.parametrize("factor", [lambda n: 1 / n, lambda n: n * 0.1, lambda n: n**0.5])
def test_floats_computed_from_an_int_lose_no_digits(device, factor):
    host = np.array([1.0, 2.0])
    scaled = lf.compile(lambda x, n: x * factor(n))
    x = lf.asarray(host, device=device)
    assert_close(scaled(x, 3), host * factor(3), 1e-14)
    assert_close(lf.grad(lambda x: scaled(x, 3).sum())(x), np.full(2, factor(3)), 1e-14)
    assert scaled(x.astype(lf.float32), 3).dtype == lf.float32


def test_assigning_to_an_argument_leaves_the_callers_array(device):
    @lf.compile
    def step(x):
        x += 1
        return x

    x = lf.arange(2, device=device)
    assert (step(x).tolist(), x.tolist()) == ([1, 2], [0, 1])


def test_keywords_are_not_taken_for_a_dict(device):
    describe = lf.compile(lambda *args, **kwargs: (len(args), len(kwargs)))
    x = lf.ones(1, device=device)
    assert [describe(x, y=x), describe((x,), {"y": x}), describe(x, y=x)] == [
        (1, 1),
        (2, 0),
        (1, 1),
    ]


def test_numpy_arguments_join_the_other_arrays(device):
    result = lf.compile(lambda a, x: a + x)(np.arange(3), lf.arange(3, device=device))
    assert (result.device, result.tolist()) == (device, [0, 2, 4])


def test_static_arguments_are_traced_for_each_value(device):
    @lf.compile(static_argnames="axis")
    def total(x, axis):
        """Its doc."""
        return x.sum(axis=axis)

    x = lf.ones((2, 3), device=device)
    assert [total(x, 0).shape, total(x, axis=1).shape, total(x, (0, 1)).shape] == [(3,), (2,), ()]
    assert (total.__name__, total.__doc__) == ("total", "Its doc.")
    show = lf.compile(repr, static_argnums=0)
    assert " ".join(map(show, (1, True, 1.0, 0.0, -0.0))) == "1 True 1.0 0.0 -0.0"


def test_reading_while_tracing_is_refused_with_advice(device):
    x = lf.ones(4, device=device)
    with pytest.raises(lf.InvalidArgument) as caught:
        lf.compile(lambda x, n: x[:n])(x, 2)
    assert "static_argnums" in caught.value.__notes__[0]
    assert lf.compile(lambda x: repr(x))(x).startswith("Array(<traced>, shape=(4,), dtype=float32")


def test_what_cannot_be_traced_is_named(device):
    identity = lf.compile(lambda x: x)
    with pytest.raises(TypeError, match=r"not object; .* static_argnums"):
        identity(object())
    with pytest.raises(TypeError, match="hashable"):
        lf.compile(lambda x: None, static_argnums=0)({1})
    with pytest.raises(ValueError, match="no parameter 'y'"):
        lf.compile(lambda x: x, static_argnames="y")
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="contain themselves"):
        identity(endless)


def test_the_functions_own_exception_passes_through_and_leaves_it_usable(device):
    step = lf.compile(lambda x, key: x + {"known": 1}[key])
    x = lf.zeros(1, device=device)
    with pytest.raises(KeyError, match="unknown"):
        step(x, "unknown")
    assert step(x, "known").tolist() == [1]


def test_a_compiled_function_that_refers_to_itself_is_collected(device):
    def make():
        power = lf.compile(lambda x, n: x * power(x, n - 1) if n else x, static_argnums=1)
        assert float(power(lf.asarray(2.0, device=device), 3)) == 16
        return weakref.ref(power)

    reference = make()
    gc.collect()
    assert reference() is None


@lf.compile
def doubled(x):
    return x * 2


def test_a_compiled_function_can_be_pickled(device):
    assert_same(pickle.loads(pickle.dumps(doubled))(lf.arange(2, device=device)), [0, 2])


def test_eval_and_explain_take_trees_and_options(device):
    def launches(**options):
        x = lf.asarray(np.arange(8.0), device=device)
        tree = {"a": [lf.exp(x + 1)], "step": 3}
        before = lf.stats(device).launches
        with lf.ScopedOptions(**options):
            assert "digraph" in lf.explain(tree, format="graphviz")
            lf.eval(tree)
        assert tree["a"][0].is_evaluated
        return lf.stats(device).launches - before

    assert [launches(), launches(fusion=False), launches()] == [1, 2, 1]
