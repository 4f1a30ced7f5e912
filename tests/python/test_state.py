"""A compiled function against the same one uncompiled, while what it reads changes."""

import functools
import pickle
import sys
import types
from collections import OrderedDict

import numpy as np
import pytest
import torch

import samebits as sb

pytestmark = pytest.mark.filterwarnings("error")
X = np.array([1.0, 2.0])
RATE = 1.0


class Slotted:
    __slots__ = ("shift",)


class Layer:
    power = 1

    def __init__(self):
        self.gain, self.wide = np.array([2.0, 3.0]), np.ones(100_000)
        self.inner = types.SimpleNamespace(parts=[{"bias": 1.0}], activation=sb.tanh)
        self.slotted, self.foreign, self.steps, self.hidden = Slotted(), torch.ones(2), 0, 1.0
        self.slotted.shift = 0.0

    @property
    def scale(self):
        return self.hidden * RATE

    def extras(self):
        return sum(part["bias"] for part in self.inner.parts) + self.wide.sum()

    def plain(self, x):
        y = self.inner.activation(x) * self.gain * self.foreign
        return y**self.power * self.scale + self.extras() + self.slotted.shift

    __call__ = plain
    compiled = sb.compile(plain)


CHANGES = {
    "attribute": lambda layer: setattr(layer, "gain", np.array([5.0, 7.0])),
    "in place": lambda layer: layer.gain.put(1, 9),
    "large, in place": lambda layer: layer.wide.fill(2),
    "PyTorch, in place": lambda layer: layer.foreign.data.mul_(2),
    "nested": lambda layer: layer.inner.parts[0].update(bias=4.0),
    "appended": lambda layer: layer.inner.parts.append({"bias": 2.0}),
    "function": lambda layer: setattr(layer.inner, "activation", sb.exp),
    "slot": lambda layer: setattr(layer.slotted, "shift", 3.0),
    "behind a property": lambda layer: setattr(layer, "hidden", 2.0),
    "over the class's": lambda layer: setattr(layer, "power", 2),
}
ROUTES = {
    "method": lambda layer: layer.compiled,
    "bound": lambda layer: sb.compile(layer.plain),
    "callable": sb.compile,
    "closure": lambda layer: sb.compile(lambda x: layer(x)),
    "partial": lambda layer: sb.compile(functools.partial(Layer.plain, layer)),
    "argument": lambda layer: functools.partial(sb.compile(lambda f, x: f.compiled(x)), layer),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_change_to_an_object_is_seen(route):
    layer = Layer()
    compiled = ROUTES[route](layer)
    results = [compiled(X).tolist()]
    for name, change in CHANGES.items():
        change(layer)
        results.append(compiled(X).tolist())
        assert results[-1] == layer.plain(X).tolist() != results[-2], name


def test_a_change_to_a_global_a_class_or_a_closure_is_seen(monkeypatch):
    layer, factor = Layer(), 1.0

    def loss(x):
        return factor * layer.plain(x).sum()

    compiled = sb.compile(sb.grad(loss))
    results = [compiled(X).tolist()]
    for place in [(sys.modules[__name__], "RATE"), (Layer, "power"), None]:
        if place:
            monkeypatch.setattr(*place, 3)
        else:
            factor = 2.0
        results.append(compiled(X).tolist())
        assert results[-1] == sb.grad(loss)(X).tolist() != results[-2]


def test_nothing_else_makes_it_trace_again():
    layer, calls = Layer(), []

    def counted(x):
        calls.append(x.shape)
        return layer.plain(x[..., :2])

    first, second = sb.compile(counted), sb.compile(counted)
    for _ in range(3):
        layer.steps += 1
        layer.hidden = float("1")
        for compiled, x in [(first, X), (second, X), (first, np.ones(3))]:
            compiled(x)
    assert len(calls) == 3


def test_an_attribute_that_the_function_makes_is_watched():
    class Lazy:
        gain = None

        @sb.compile
        def apply(self, x):
            if self.gain is None:
                self.gain = 2.0
            return x * self.gain

    lazy = Lazy()
    assert lazy.apply(X).tolist() == [2, 4]
    lazy.gain = 3.0
    assert lazy.apply(X).tolist() == [3, 6]


def test_a_captured_array_stays_a_copy_with_one_warning():
    gains = np.ones(2)
    compiled = sb.compile(lambda x: x * gains)
    compiled(X)
    gains[0] = 5
    with pytest.warns(UserWarning, match="gains has changed in place"):
        assert compiled(X).tolist() == [1, 2]
    assert compiled(X).tolist() == [1, 2]


def test_compiling_at_every_step_brings_a_warning():
    layer = Layer()
    compiled = sb.compile(layer.plain)

    def train():
        for step in range(25):
            layer.hidden = step
            compiled(X)

    with pytest.warns(UserWarning, match="Layer.hidden has changed") as caught:
        train()
    assert len(caught) == 1


def test_equal_static_arguments_may_compute_differently():
    compiled = sb.compile(lambda x, zeros: x / zeros[0], static_argnums=1)
    assert [float(compiled(1.0, (zero,))) for zero in (0.0, -0.0)] == [np.inf, -np.inf]


def chain(layers):
    x = 1.0
    for scale in layers.values():
        x = x * scale + 1
    return x


@pytest.mark.parametrize("kind", [OrderedDict, dict])
def test_a_dict_keeps_its_order(kind):
    layers = kind(stem=2.0, body=3.0, head=5.0)
    backwards, compiled = kind(reversed(layers.items())), sb.compile(chain)
    assert [float(compiled(each)) for each in (layers, backwards)] == [51, 39]
    slopes = sb.grad(chain)(layers)
    assert type(slopes) is type(sb.compile(lambda given: given)(layers)) is kind
    assert list(slopes.items()) == [("stem", 15), ("body", 15), ("head", 10)]
    tangents = {"head": 0.0, "body": 0.0, "stem": 1.0}
    assert float(sb.jvp(chain, (layers,), (tangents,))[1]) == 15
    rows = kind((name, np.full(2, scale)) for name, scale in layers.items())
    assert sb.map(chain, rows).tolist() == [51, 51]
    assert list(pickle.loads(pickle.dumps(sb.Lbfgs(layers))).ask().items()) == list(layers.items())


def test_keys_need_not_be_comparable():
    assert float(sb.compile(chain)({"a": 2.0, 1: 3.0})) == 10
