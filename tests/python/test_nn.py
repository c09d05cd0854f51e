import pickle

import numpy as np
import pytest

import lanefuse as lf
from checks import assert_close, assert_same
from lanefuse import nn


def offset_forward(weights, x, key):
    return x + weights["offset"]


def draw_sevens(key, shape, dtype):
    return lf.full(shape, 7, dtype, device=key.device)


class Offset(nn.Layer):
    def __init__(self, width):
        super().__init__({"offset": nn.WeightSpec(width, draw_sevens)}, offset_forward)
        self.width = width


def test_a_network_matches_numpy_also_after_pickling(device, rng, tmp_path):
    model = nn.Sequential(
        nn.Conv2d(1, 2, (2, 3), stride=(1, 2), bias=False),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.AddBranches([nn.Identity(), lf.tanh]),
        Offset(4),
        nn.Dropout(),
    )
    nn.save_weights(tmp_path / "w.npz", model.init(lf.random.key(1, device)))
    weights = nn.load_weights(tmp_path / "w.npz", model, device)
    assert {name: spec.shape for name, spec in model.specs.items()} == {
        "0.weight": (2, 1, 2, 3),
        "4.offset": (4,),
    }
    images = rng.random((3, 1, 5, 5), "f4")
    windows = np.lib.stride_tricks.sliding_window_view(images[:, 0], (2, 3), (1, 2))[:, :, ::2]
    features = np.einsum("nyxhw,ohw->noyx", windows, np.asarray(weights["0.weight"])[:, 0])
    pooled = features.reshape(3, 2, 2, 4).max(axis=3).reshape(3, 4)
    for same in (model, pickle.loads(pickle.dumps(model))):
        assert_close(same(weights, images), pooled + np.tanh(pooled) + 7)
    assert 0 in np.asarray(model(weights, images, key=lf.random.key(2, device)))
    assert pickle.loads(pickle.dumps(Offset(3))).width == 3


def test_a_compiled_step_descends_as_numpy_does(device, rng):
    model, sgd = nn.Linear(3, 2), nn.SGD(momentum=0.5)
    x, labels = rng.random((8, 3), "f4"), rng.integers(0, 2, 8)

    @lf.compile
    def step(weights, state, rate):
        gradients = lf.grad(lambda w: nn.cross_entropy(model(w, x), labels))(weights)
        return sgd.step(weights, gradients, state, rate)

    weights = model.init(lf.random.key(0, device))
    state = sgd.init(weights)
    w, b = np.asarray(weights["weight"]), np.zeros(2)
    w_velocity = b_velocity = 0
    for rate in (0.5, 0.25, 0.125):
        weights, state = step(weights, state, rate)
        chances = np.exp(x @ w.T + b)
        error = (chances / chances.sum(1, keepdims=True) - np.eye(2)[labels]) / 8
        w_velocity, b_velocity = w_velocity / 2 + error.T @ x, b_velocity / 2 + error.sum(0)
        w, b = w - rate * w_velocity, b - rate * b_velocity
    assert_close(weights["weight"], w)
    assert_close(weights["bias"], b)


def test_mistakes_in_a_model_are_named():
    with pytest.raises(TypeError, match="call it to make one"):
        nn.Sequential(nn.ReLU)
    with pytest.raises(ValueError, match="bias"):
        nn.Linear(2, 2)({"weight": lf.eye(2)}, lf.ones(2))
    assert (
        repr(nn.Sequential(nn.Linear(2, 3), nn.ReLU())) == "Sequential(Linear(2, 3, True), ReLU())"
    )


def test_random_numbers_depend_on_the_key_alone(device):
    first, second = lf.random.split(lf.random.key(3, device))
    draws = np.asarray(lf.random.normal(first, 2000))
    assert abs(draws.mean()) < 0.1 and abs(draws.std() - 1) < 0.1
    assert_same(lf.random.normal(first, 2000), draws)
    assert set(lf.random.integers(second, 200, -1, 2).tolist()) == {-1, 0, 1}
    assert_same(lf.random.key(-1, device), lf.random.key(2**64 - 1, device))
