"""Derivatives against formulas and PyTorch, and the compiler."""

import pickle
from collections import namedtuple

import numpy as np
import pytest
import torch

import samebits as sb

RANDOM = np.random.default_rng(6)
X = RANDOM.normal(size=(40, 3))
Layer = namedtuple("Layer", "w b")
LAYERS = [
    Layer(RANDOM.normal(size=(3, 4)), RANDOM.normal(size=4)),
    {"w": RANDOM.normal(size=4), "b": 0.5, "none": None},
]


def loss(layers, x, m=sb):
    hidden = m.tanh(x @ layers[0].w + layers[0].b)
    return ((hidden @ layers[1]["w"] + layers[1]["b"]) ** 2).mean()


@sb.compile
def decorated(x):
    return x + 1


def test_a_gradient_is_nested_as_its_argument():
    value, (first, second) = sb.value_and_grad(loss)(LAYERS, X)
    w, b, v, c = (
        torch.tensor(np.array(a), requires_grad=True) for a in (*LAYERS[0], LAYERS[1]["w"], 0.5)
    )
    expected = loss([Layer(w, b), {"w": v, "b": c}], torch.tensor(X), torch)
    expected.backward()
    assert float(value) == pytest.approx(expected.item(), rel=1e-14)
    assert second["none"] is None
    for ours, theirs in zip(
        (first.w, first.b, second["w"], second["b"]), (w, b, v, c), strict=True
    ):
        np.testing.assert_allclose(ours, theirs.grad, rtol=1e-12)


def test_compiling_keeps_the_bits():
    eager = sb.grad(loss, 1)(LAYERS, X)
    for ours in (
        sb.compile(sb.grad(loss, 1)),
        sb.grad(sb.compile(loss), -1),
        sb.compile(sb.grad(loss, 1), "none"),
    ):
        assert np.array_equal(ours(LAYERS, X), eager)


def test_argnums_and_aux():
    def f(a, b, *, scale):
        return scale * a * b**2, {"twice": 2 * a, "note": "text"}

    (value, aux), (by_b, by_a) = sb.value_and_grad(f, (1, 0), has_aux=True)(3.0, 2, scale=5)
    assert [float(t) for t in (value, aux["twice"], by_b, by_a)] == [60, 6, 60, 20]
    assert aux["note"] == "text"
    assert (
        float(sb.grad(lambda a: sb.grad(f, has_aux=True)(a * a, 1.0, scale=1)[1]["twice"])(3.0))
        == 12
    )
    with pytest.raises(sb.Error, match="argnums"):
        sb.grad(f, 2)(1.0, 1.0)
    with pytest.raises(TypeError, match="pair"):
        sb.grad(sb.sin, has_aux=True)(1.0)
    with pytest.raises(sb.Error, match="one number"):
        sb.grad(sb.sin)(X)


def test_transforms_nest_without_confusion():
    assert float(sb.grad(sb.grad(sb.grad(sb.sin)))(0.5)) == pytest.approx(-np.cos(0.5))
    assert float(sb.grad(lambda x: x * sb.grad(lambda y: x + y)(x))(2.0)) == 1
    ones = np.ones_like(X)
    curvature = sb.jvp(lambda x: sb.jvp(sb.sin, (x,), (ones,))[1], (X,), (ones,))[1]
    np.testing.assert_allclose(curvature, -np.sin(X), rtol=1e-14)
    np.testing.assert_allclose(sb.map(sb.grad(lambda row: row @ row), X), 2 * X)


def test_jvp_and_vjp_take_trees():
    def f(pair, c):
        return {"sum": pair[0] + c, "product": pair[0] * pair[1]}, pair[1]

    value, slope, aux = sb.jvp(f, ([2.0, 3.0], 4.0), ([1.0, 10.0], 100.0), has_aux=True)
    assert [float(t) for t in (value["product"], slope["product"], slope["sum"], aux)] == [
        6,
        23,
        101,
        3,
    ]
    _, pull_back, _ = sb.vjp(f, [2.0, 3.0], 4.0, has_aux=True)
    (by_a, by_b), by_c = pull_back({"sum": 1.0, "product": 10.0})
    assert [float(t) for t in (by_a, by_b, by_c)] == [31, 20, 1]
    with pytest.raises(TypeError, match="nested"):
        pull_back(1.0)


@pytest.mark.parametrize("transform", [sb.grad, sb.compile])
@pytest.mark.parametrize("use", [bool, float, np.asarray, np.exp, lambda x: 1.0 if x > 0 else 0.0])
def test_a_traced_tensor_has_no_values(transform, use):
    with pytest.raises(TypeError, match="traced tensor"):
        transform(use)(1.0)
    assert float(sb.exp(0)) == 1


def test_a_constant_inside_a_transform_has_values():
    assert float(sb.compile(lambda x: x * float(sb.arange(4).sum()))(2.0)) == 12


def test_kept_functions_copy_what_they_capture():
    big = np.ones(300_000)
    shared = sb.asarray(big)
    compiled = sb.compile(lambda x: sb.sum(x * big + shared))
    pull_back = sb.vjp(lambda x: sb.sum(x * x), big)[1]
    assert float(compiled(1.0)) == 600_000
    big[:] = 5
    assert float(compiled(1.0)) == 600_000
    assert np.all(np.asarray(pull_back(1.0)[0]) == 2)


@pytest.mark.parametrize("transform", [sb.grad, lambda f: sb.compile(sb.grad(f))])
def test_an_array_counts_as_it_was_when_it_was_used(transform):
    def f(x):
        scratch, total = np.zeros(2), 0
        for value in (1, 2, 3):
            scratch[:] = value
            total += sb.sum(x * scratch)
        return total

    assert float(transform(f)(1.0)) == 12


def test_compile_traces_once_for_each_form():
    calls = []

    def f(x, times, how="sum"):
        calls.append(how)
        return getattr(sb.stack([x] * times), how)()

    compiled = sb.compile(f, static_argnums=1)
    results = [compiled(np.ones(2), 2), compiled(np.full(2, 3.0), 2), compiled(np.ones(3), 2)]
    results += [compiled(np.ones(2), 3), compiled(np.ones(2), 2, how="max")]
    assert list(map(float, results)) == [4, 12, 6, 6, 1]
    assert len(calls) == 4


def test_the_report_and_the_drawing():
    def f(x):
        return sb.exp(x * 1 + 0) + sb.exp(x * 1 + 0)

    none, exact, algebraic = (
        sb.compile(f, level).report(X) for level in ("none", "exact", "algebraic")
    )
    assert none.nodes_before == exact.nodes_before > exact.nodes_after
    assert exact.edges_before > exact.edges_after
    assert exact.rules["common subexpression"] > 0
    assert set(algebraic.rules) - set(exact.rules)
    assert sb.compile(f).to_dot(X).startswith("digraph")
    with pytest.raises(sb.Error, match="'algebraic'"):
        sb.compile(f, "fast")


def test_compiled_functions_pickle():
    assert float(pickle.loads(pickle.dumps(decorated))(1.0)) == 2
    assert pickle.loads(pickle.dumps(sb.compile(loss)))(LAYERS, X) == loss(LAYERS, X)


def test_an_exception_crosses_the_engine_as_it_is():
    class Mine(Exception):
        pass

    def refuse(*_):
        raise Mine

    for function in (
        sb.grad(refuse),
        sb.compile(lambda x: sb.pure_callback(refuse, x, x)),
        lambda x: sb.map(refuse, x),
    ):
        with pytest.raises(Mine):
            function(X)
