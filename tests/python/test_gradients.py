import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close


def test_a_gradient_has_the_form_of_its_argument(device, rng):
    a, w, y = rng.random((6, 3), "f4"), rng.random(3, "f4"), rng.random(6, "f4")

    def loss(model, x):
        residual = x @ model["w"] + model["b"] - y
        return (residual**2).sum(), residual

    model = {"w": lf.asarray(w, device=device), "b": 0.5}
    residual = a @ w + 0.5 - y
    for step in (lf.value_and_grad(loss), lf.compile(lf.value_and_grad(loss))):
        (value, extra), gradients = step(model, lf.asarray(a, device=device))
        assert_close(value, (residual**2).sum())
        assert_close(extra, residual)
        assert_close(gradients["w"], 2 * a.T @ residual)
        assert_close(gradients["b"], 2 * residual.sum())


def test_several_arguments_and_second_derivatives(device):
    x = lf.asarray(3.0, device=device)
    by_y, by_x = lf.grad(lambda x, y: x * x * y, argnums=(1, 0))(x, 5.0)
    assert (float(by_x), float(by_y)) == (30, 9)
    assert float(lf.grad(lambda x, y: x * x * y, argnums=1)(x, 5.0)) == 9
    assert float(lf.grad(lf.grad(lambda x: x * x * x))(x)) == 18


def test_a_pullback_can_be_used_again(device):
    x = lf.asarray([1.0, 2.0], device=device)
    result, pull_back = lf.vjp(lambda x: {"square": x * x, "sum": x.sum()}, x)
    assert result["square"].tolist() == [1, 4]
    assert pull_back({"square": x, "sum": 0.0}).tolist() == [2, 8]
    assert pull_back({"square": x * 0, "sum": 1.0}).tolist() == [1, 1]
    with pytest.raises(ValueError, match="form of the result"):
        pull_back([x, x])


def test_custom_rules_replace_the_derivative(device):
    def rounded(x, unused):
        through = lf.custom_gradient(lf.round(x), [x, unused], lambda g: (3 * g, None))
        return lf.sum(through + lf.stop_gradient(x * unused))

    x = lf.asarray([0.2, 1.7], device=device)
    assert [g.tolist() for g in lf.grad(rounded, (0, 1))(x, x)] == [[3, 3], [0, 0]]


@pytest.mark.parametrize(
    ("function", "argnums", "words"),
    [
        (lambda x: x, 0, "not a single number"),
        (lambda x: 1.0, 0, "returns float"),
        (lambda x: (x.sum(), x), 0, "value_and_grad takes a tuple"),
        (lambda x: x.sum(), 1, "argument 1"),
        (lambda x: x.sum(), (0, -1), "twice"),
    ],
)
def test_what_has_no_gradient_is_named(function, argnums, words):
    with pytest.raises(lf.InvalidArgument, match=words):
        lf.grad(function, argnums)(lf.asarray(np.ones(2)))


@pytest.mark.parametrize("elsewhere", [np.asarray, np.mean, np.cumsum, np.from_dlpack])
def test_another_library_cannot_lose_a_gradient_unnoticed(cpu, elsewhere):
    host = np.array([1.0, 2.0])
    x = lf.asarray(host, device=cpu)
    with pytest.raises(ValueError, match="gradient would be lost"):
        lf.grad(lambda x: lf.sum(x * elsewhere(x + 0)))(x)
    constant = lf.grad(lambda x: lf.sum(x * elsewhere(lf.stop_gradient(x))))(x)
    assert_close(constant, np.broadcast_to(elsewhere(host), 2))
