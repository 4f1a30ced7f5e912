"""vmap against a loop over rows, and jacobian, hessian, custom_vjp and tree_map against PyTorch."""

import pickle
from collections import namedtuple
from functools import partial

import numpy as np
import pytest
import torch

import samebits as sb

RANDOM = np.random.default_rng(8)
X, W = RANDOM.normal(size=(5, 3, 3)), RANDOM.normal(size=(3, 3))
Pair = namedtuple("Pair", "a b")


def assert_close(actual, expected):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol=1e-11, atol=1e-13, strict=True)


def halvings(x, limit):
    return sb.while_loop(lambda s: abs(s[0]).max() > limit, lambda s: (s[0] / 2, s[1] + 1), (x, 0))


def newton_root(a):
    """It never ends for a negative number."""
    return sb.while_loop(lambda x: abs(x * x - a) > 1e-9, lambda x: (x + a / x) / 2, 1.0)


# Each takes a row and something that the rows share.
SMOOTH = {
    "products": lambda x, w: sb.einsum("ij,jk,k", x, w, x[0]) @ x @ w,
    "sequences": lambda x, w: sb.cumsum(sb.sort(x * w, 0), 1) * sb.cummax(x) + sb.top_k(x, 1)[0],
    "indices": lambda x, w: (
        sb.take(w, x.argmax(0), 0).at[x.argmax(1), 0].add(x[0]).at[x[0].argmax()].set(2)
    ),
    "windows": lambda x, w: sb.dynamic_update_slice(w, x[:2, :1], [x[0].argmax(), x[1].argmax()]),
    "solves": lambda x, w: sb.solve_triangular(w, x) + sb.solve_triangular(x, w, lower=True),
    "factors": lambda x, w: sb.qr(x).Q * sb.svd(x + w).S + sb.eigh(x)[1] * sb.slogdet(x)[1],
    "special": lambda x, w: sb.erf(x) * sb.lgamma(x * x + 1) + x % w,
    "many axes": lambda x, w: sb.sin(x.reshape(1, 1, 1, 1, 1, 1, 3, 3) * w).ravel(),
    "scan of rows": lambda x, w: sb.scan(lambda s, r: (sb.tanh(s @ w + r), s), w[0], x)[1],
    "scan of states": lambda x, w: sb.fold(lambda s, r: sb.sin(s * r), x, w),
    "scan that captures": lambda x, w: sb.stack(
        sb.fold(lambda s, r: (s[1] * r, s[1] + x[0], s[2] * r), tuple(sb.asarray(w)), w)
    ),
    "shared branch": lambda x, w: sb.cond(w.sum() > 0, lambda: sb.sin(x), lambda: w * 2),
    "own branch": lambda x, w: sb.cond(x[0, 0] > 0, lambda: sb.sqrt(x[0, 0] * w * w), lambda: x),
    "branch in a scan": lambda x, w: sb.fold(
        lambda s, r: sb.cond(r.sum() > 0, lambda: s * sb.log(r.sum()), lambda: s + r), w, x
    ),
}
OTHERS = {
    "own loop": lambda x, w: sb.multiply(*halvings(x, 0.1)),
    "shared loop": lambda x, w: sb.while_loop(
        lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] * x), (0, w)
    )[1],
    "loop with a limit": lambda x, w: halvings(w, abs(x[0, 0]))[1],
    "loop in a branch": lambda x, w: sb.cond(x[0, 0] > 0, newton_root, sb.negative, x[0, 0]),
    "loop in a loop": lambda x, w: sb.while_loop(
        lambda a: a > 0, lambda a: a - newton_root(a + 0.1) - 0.2, x[0, 0] + 1
    ),
    "callback": lambda x, w: sb.pure_callback(np.add, w, x, w) * x,
    "bits": lambda x, w: sb.bitcast(x, np.uint64) >> 7 ^ 5,
}


@pytest.mark.parametrize("name", [*SMOOTH, *OTHERS])
def test_each_row_has_the_bits_that_it_would_have_alone(name):
    f = {**SMOOTH, **OTHERS}[name]
    alone = np.stack([sb.compile(f)(x, W) for x in X])
    batched = sb.vmap(f, (0, None))
    for ours in (batched(X, W), sb.compile(batched)(X, W)):
        np.testing.assert_array_equal(np.asarray(ours), alone, strict=True)
    assert batched(X[:0], W).shape == alone[:0].shape
    if name != "many axes":
        nested = sb.vmap(batched, (1, None))(np.stack([X, X[::-1]], 1), W)
        np.testing.assert_array_equal(np.asarray(nested), [alone, alone[::-1]])


@pytest.mark.parametrize("name", SMOOTH)
def test_vmap_and_grad_nest_in_either_order(name):
    def loss(x, w):
        return sb.sum(SMOOTH[name](x, w) ** 2)

    slopes = sb.grad(loss, (0, 1))
    by_x, by_w = map(np.stack, zip(*map(sb.compile(slopes), X, [W] * len(X)), strict=True))
    inside = sb.vmap(slopes, (0, None))(X, W)
    outside = sb.grad(lambda x, w: sb.vmap(loss, (0, None))(x, w).sum(), (0, 1))(X, W)
    for ours, expected in zip((*inside, *outside), (by_x, by_w, by_x, by_w.sum(0)), strict=True):
        assert np.isfinite(expected).all()
        assert_close(ours, expected)


def test_axes_are_nested_as_the_arguments_and_results():
    def f(pair, options, *, shift):
        total = pair.a * options["scale"] + pair.b["c"] + shift
        return {"total": total, "same": (options["scale"], len(options["label"]))}

    axes = [Pair(-1, None), {"scale": None, "label": None}]
    batched = sb.vmap(f, axes, {"total": 1, "same": (None, 0)})
    got = batched(Pair(X[:, 0].T, {"c": W[0]}), {"scale": 2.0, "label": "ab"}, shift=X[:, 1])
    assert_close(got["total"], (2 * X[:, 0] + W[0] + X[:, 1]).T)
    assert [part.tolist() for part in got["same"]] == [2.0, [2] * 5]
    assert_close(sb.vmap(sb.dot)(X[0] + 1j, X[1] - 2j), np.sum((X[0] + 1j) * (X[1] - 2j), 1))


def pytorchs_hessian(f, argnums=0):
    """Its own takes forward mode, which is slow to load."""
    return torch.func.jacrev(torch.func.jacrev(f, argnums), argnums)


def network(m, layers, x):
    hidden = m.tanh(layers["w"] @ x + layers["b"])
    return hidden[:, None] * m.sin(x), m.sum(hidden)


@pytest.mark.parametrize("wrap", [lambda f: f, sb.compile])
def test_jacobian_and_hessian_are_pytorchs(wrap):
    point = {"b": W[0], "w": W}, X[0, 0]
    theirs = sb.tree_map(torch.tensor, point)
    for argnums in (0, 1, (1, 0)):  # By rows, by columns, and by rows.
        for ours, pytorchs in [(sb.jacobian, torch.func.jacrev), (sb.hessian, pytorchs_hessian)]:
            got = wrap(ours(partial(network, sb), argnums))(*point)
            expected = pytorchs(partial(network, torch), argnums)(*theirs)
            sb.tree_map(lambda a, b: assert_close(a, b.numpy()), got, expected)
    hessian, aux = wrap(sb.hessian(lambda x: (x**3, x + 1), has_aux=True))(np.float32(2))
    assert (hessian.item(), hessian.dtype, aux.item()) == (12, np.float32, 3)


def test_a_laplacian_at_each_point_has_a_gradient():
    def residual(m, hessian, w):
        hessians = m.vmap(hessian(lambda x: m.sum(m.tanh(w @ x))))
        return m.sum(m.einsum("nii->n", hessians(m.asarray(X[:, 0]))) ** 2)

    expected = torch.func.grad(partial(residual, torch, pytorchs_hessian))(torch.tensor(W))
    assert_close(sb.compile(sb.grad(partial(residual, sb, sb.hessian)))(W), expected.numpy())


@sb.custom_vjp
def root(a):
    return newton_root(a)


root.defvjp(lambda a: (x := root(a), x), lambda x, g: (g / (2 * x),))


@partial(sb.custom_vjp, nondiff_argnums=(0,))
def clip_gradient(most, tree, count=0):
    return tree


def clip_backward(most, _, g):
    scale = sb.minimum(1, most / sb.hypot(sb.vector_norm(g["a"]), sb.vector_norm(g["b"])))
    return sb.tree_map(lambda leaf: leaf * scale, g), None


clip_gradient.defvjp(lambda most, tree, count: (tree, None), clip_backward)


def test_a_rule_differentiates_a_loop_to_any_order_and_in_any_mode():
    a = np.array([0.5, 2, 9])
    f, factor = root, 1.0
    for order in range(4):
        for each in (sb.vmap(f), sb.compile(lambda a, f=f: sb.stack([f(x) for x in a]))):
            np.testing.assert_allclose(each(a), factor * a ** (0.5 - order), rtol=1e-8)
        f, factor = sb.grad(f), factor * (0.5 - order)
    for slopes in (
        sb.grad(lambda a: sb.vmap(root)(a).sum())(a),
        sb.grad(lambda a: sb.fold(lambda total, x: total + root(x), 0.0, a))(a),
        sb.jvp(sb.vmap(root), (a,), (np.ones(3),))[1],
        sb.jacobian(lambda t: sb.vmap(root)(a + t))(0.0),
    ):
        np.testing.assert_allclose(slopes, 0.5 / np.sqrt(a), rtol=1e-8)


def test_a_rule_gets_all_its_cotangents_together():
    def loss(tree, most):
        same = clip_gradient(most, tree, count=np.arange(2))
        return 3 * same["a"].sum() + 4 * same["b"]

    tree = {"a": np.ones(1, np.float32), "b": 1.0}
    slopes = sb.grad(loss)(tree, 2.5)
    assert (slopes["a"].tolist(), slopes["a"].dtype, slopes["b"].item()) == ([1.5], np.float32, 2)
    limits = np.array([2.5, 10])
    assert sb.vmap(sb.grad(loss), (None, 0))(tree, limits)["b"].tolist() == [2, 4]
    assert sb.grad(lambda tree: sb.vmap(loss, (None, 0))(tree, limits).sum())(tree)["b"].item() == 6
    assert sb.jacobian(lambda b: loss({**tree, "b": b}, 2.5) * sb.ones(2))(1.0).tolist() == [2, 2]
    with pytest.raises(sb.Error, match=r"not linear.*grad or vjp"):
        sb.jvp(lambda tree: loss(tree, 2.5), (tree,), (tree,))


def test_tree_map():
    tree = {"b": [1, None], "a": Pair(2, (3,))}
    other = {"a": Pair("x", ([],)), "b": [4, None]}
    mapped = sb.tree_map(lambda *leaves: leaves, tree, other)
    assert mapped == {"b": [(1, 4), None], "a": Pair((2, "x"), ((3, []),))}
    assert list(mapped) == ["b", "a"]
    with pytest.raises(sb.Error, match=r"tree 2 is nested as \[\*\], but the first as \[\*, \*\]"):
        sb.tree_map(sb.add, [1, 2], [1])


def with_rule(f, fwd, bwd):
    custom = sb.custom_vjp(f)
    custom.defvjp(fwd, bwd)
    return custom


def test_compile_sees_a_change_that_only_the_rule_reads():
    settings = {"gain": 2.0}
    f = with_rule(sb.sin, lambda x: (x, None), lambda _, g: (g * settings["gain"],))
    slope = sb.compile(sb.grad(f))
    assert slope(1.0).item() == 2
    settings["gain"] = 3.0
    assert slope(1.0).item() == 3
    assert pickle.loads(pickle.dumps(root)) is root


def sine_with(fwd=lambda x: (x, None), bwd=lambda _, g: (g,)):
    return sb.grad(with_rule(sb.sin, fwd, bwd))(1.0)


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda: sb.vmap(sb.add)(X, W), r"one number of rows, but there are \[3, 5\]"),
        (lambda: sb.vmap(sb.add, (0,))(X, X), r"in_axes is \(0,\), which does not fit \(\*, \*\)"),
        (lambda: sb.vmap(sb.sin, None)(X), "must name an axis of some argument"),
        (lambda: sb.vmap(sb.sin, 0.5)(X), "whole numbers and None"),
        (lambda: sb.vmap(sb.sin)(1.0), r"in_axes names axis 0 of a tensor of the shape \(\)"),
        (lambda: sb.vmap(sb.sin, 0, 3)(X), "out_axes names axis 3"),
        (lambda: sb.vmap(sb.sin, 0, None)(X), "differs from row to row"),
        (lambda: sb.custom_vjp(sb.sin)(1.0), "sin has no rule yet"),
        (lambda: sine_with(fwd=sb.sin), "fwd of sin must return a pair"),
        (lambda: sine_with(fwd=lambda x: (x[None], x)), r"its fwd gives \* of \[\(1,\)\]"),
        (lambda: sine_with(bwd=lambda _, g: g), r"must return a tuple.*\(\*,\), but it gives \*"),
        (
            lambda: sine_with(bwd=lambda _, g: (g[None],)),
            r"cotangent of f64 \(1,\) for an argument",
        ),
        (
            lambda: sb.grad(
                lambda w: with_rule(lambda x: w * x, lambda x: (x, None), lambda _, g: (g,))(w)
            )(1.0),
            "captures a tensor that is being differentiated",
        ),
    ],
)
def test_misuse_is_named(f, message):
    with pytest.raises((sb.Error, TypeError), match=message):
        f()
