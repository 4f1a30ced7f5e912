"""Derivatives at zeros, infinities and ties, against formulas worked by hand."""

import numpy as np
import pytest
from scipy import special

import samebits as sb

INF, NAN = np.inf, np.nan
pytestmark = pytest.mark.filterwarnings("error")


def forward_gradient(f):
    def gradient(x):
        lines = np.eye(x.size, dtype=x.dtype)
        return sb.stack([sb.jvp(f, (x,), (line,))[1] for line in lines])

    return gradient


def gradients(f, x):
    """By each mode, at once and compiled."""
    modes = [sb.grad(f), forward_gradient(f)]
    return [np.asarray(mode(x)) for mode in (*modes, *map(sb.compile, modes))]


def hessians(f, x):
    """By each mode over each."""
    for first in (sb.grad(f), forward_gradient(f)):
        yield np.asarray(sb.compile(forward_gradient(first))(x))
        rows = [sb.grad(lambda x, i=i, first=first: first(x)[i]) for i in range(x.size)]
        yield np.array([sb.compile(row)(x) for row in rows])


def assert_all(results, expected, rtol=1e-12):
    for result in results:
        np.testing.assert_allclose(result, expected, rtol=rtol, atol=1e-14)


# A function, a point where its slope is not finite, and at 0.5 its first two derivatives.
STEEP = {
    "sqrt": (sb.sqrt, 0, 0.5**0.5, -(0.5**0.5)),
    "sqrt outside": (sb.sqrt, -1, 0.5**0.5, -(0.5**0.5)),
    "pow": (lambda x: x**0.25, 0, 0.25 * 0.5**-0.75, -0.1875 * 0.5**-1.75),
    "log": (sb.log, 0, 2, -4),
    "log2": (sb.log2, 0, 2 / np.log(2), -4 / np.log(2)),
    "log10": (sb.log10, 0, 2 / np.log(10), -4 / np.log(10)),
    "log1p": (sb.log1p, -1, 2 / 3, -4 / 9),
    "reciprocal": (lambda x: -1 / x, 0, 4, -16),
    "asin": (sb.asin, -1, 0.75**-0.5, 0.5 * 0.75**-1.5),
    "acos": (lambda x: -sb.acos(x), -1, 0.75**-0.5, 0.5 * 0.75**-1.5),
    "acosh": (lambda x: sb.acosh(x + 1), 0, 1.25**-0.5, -1.5 * 1.25**-1.5),
    "atanh": (sb.atanh, -1, 4 / 3, 16 / 9),
    "exp": (lambda x: -sb.exp(-x), -1000, np.exp(-0.5), -np.exp(-0.5)),
    "sinh": (sb.sinh, -1000, np.cosh(0.5), np.sinh(0.5)),
    "atan2": (lambda x: sb.atan2(x * x, x), 0, 0.8, -0.64),
    "squared log": (lambda x: -(sb.log(x) ** 2), 0, 4 * np.log(2), -8 - 8 * np.log(2)),
    "entropy": (lambda x: x * sb.log(x), 0, 1 - np.log(2), 2),
}
SECOND = np.array([False, True])
# Each keeps the second of two elements. Those with a floor take it from between them.
DISCARDS = {
    "where": lambda y, _: sb.where(SECOND, y, 0).sum(),
    "where not": lambda y, _: sb.where(~SECOND, 7, y).sum(),
    "element": lambda y, _: y[1],
    "step": lambda y, _: y[::-2].sum(),
    "mask": lambda y, _: y[SECOND].sum(),
    "repeats": lambda y, _: sb.take(y, [1, 1, 1]).mean(),
    "set": lambda y, _: y.at[0].set(0).sum(),
    "twice": lambda y, _: (y[1] + sb.where(SECOND, y, 0).sum()) / 2,
    "moved": lambda y, _: sb.concatenate([sb.tile(y, (2, 1)).T.sum(1), y])[1] / 2,
    "maximum": lambda y, floor: sb.maximum(y, floor).sum(),
    "minimum": lambda y, floor: -sb.minimum(-floor, -y).sum(),
    "clip": lambda y, floor: sb.clip(y, floor, 99).sum(),
    "relu": lambda y, floor: sb.relu(y - floor).sum(),
    "max": lambda y, floor: y.max(),
    "min of two axes": lambda y, floor: -sb.min(-y[None]),
}


@pytest.mark.parametrize("name", STEEP)
def test_what_is_discarded_adds_nothing(name):
    steep, point, slope, curvature = STEEP[name]
    x = np.array([point, 0.5])
    low, high = steep(sb.asarray(x)).tolist()
    for how, discard in DISCARDS.items():
        if np.isnan(low) and how == "maximum":
            break  # From here on, a NaN wins.

        def f(x, discard=discard):
            return discard(steep(x), high - 0.01)

        assert_all(gradients(f, x), [0, slope])
        if how in ("where", "element", "maximum"):
            assert_all(hessians(f, x), [[0, 0], [0, curvature]])


def test_a_missing_label_can_be_left_out():
    t, y = np.array([1.0, 2, 3]), np.array([1.0, NAN, 2])
    known = ~np.isnan(y)
    for keep in (lambda e: sb.where(known, e, 0), lambda e: e[known]):
        results = gradients(lambda w, keep=keep: keep((w[0] * t - y) ** 2).sum(), np.array([2.0]))
        assert_all(results, [26])


def test_a_weight_a_tangent_or_a_cotangent_of_zero_discards_a_root():
    x, weights = np.array([0.0, 4]), np.array([0.0, 2])
    for root in (sb.sqrt, lambda x: x**0.5):
        assert_all(gradients(lambda x, root=root: sb.dot(weights, root(x)), x), [0, 0.5])
        assert_all(gradients(lambda x, root=root: ((x > 0) * root(x)).sum(), x), [0, 0.25])
        both = [sb.jvp(root, (x,), (weights,))[1], sb.vjp(root, x)[1](weights)[0]]
        assert_all(both, [0, 0.5])


AMOUNTS = np.array([4.0, 0, 9, 0, 1])
ROWS = np.array([[3.0, 4], [0, 0], [0, 2]])
# Each takes the data. A datum of 0 makes its term a constant.
ABSORBED = {
    "pow": (lambda w, a: (w[0] * a) ** 0.5, AMOUNTS),
    "quotient": (lambda w, a: sb.sqrt(a / w[0]), AMOUNTS),
    "learned power": (lambda w, a: (w[0] * a) ** (w[1] / 4), AMOUNTS),
    "two weights": (lambda w, a: sb.sqrt(w[0] * (w[1] * a)), AMOUNTS),
    "two terms": (lambda w, a: sb.sqrt(w[0] * a + sb.fma(w[1], a**2, 0)), AMOUNTS),
    "acosh": (lambda w, a: sb.acosh(1 + w[0] * a), AMOUNTS),
    "chord": (lambda w, a: sb.sqrt(1 - sb.exp(-w[0] * a)), AMOUNTS),
    "distance": (lambda w, a: sb.sqrt(((a / w) ** 2).sum(1)), ROWS),
    "norm": (lambda w, a: sb.vector_norm(a * w, 1), ROWS),
    "matrix": (lambda w, a: sb.sqrt(a @ w), ROWS),
    "matrix on the right": (lambda w, a: sb.sqrt(w @ a.T), ROWS),
    "Hill": (lambda w, a: 1 / (1 + (w[0] / a) ** w[1]), AMOUNTS),
    "Hill of two": (lambda w, a: 1 / (1 + (w[0] / a) ** 2), AMOUNTS),
    "log of a dose": (lambda w, a: sb.sigmoid(w[1] * (sb.log(a) - w[0])), AMOUNTS),
    "log-logistic": (lambda w, a: 1 / (1 + sb.exp(w[1] * (w[0] - sb.log(a)))), AMOUNTS),
    "log of a product": (lambda w, a: sb.sigmoid(sb.log(w[0] * a)), AMOUNTS),
}


@pytest.mark.parametrize("name", ABSORBED)
def test_a_datum_of_zero_counts_as_if_it_were_left_out(name):
    terms, data = ABSORBED[name]
    rest, w = data[data.reshape(len(data), -1).any(1)], np.array([1.5, 2.5])
    expected = sb.grad(lambda w: terms(w, rest).sum())(w)
    assert np.isfinite(expected).all()
    assert_all(gradients(lambda w: terms(w, data).sum(), w), expected)
    assert_all([sb.compile(sb.grad(lambda w, a: terms(w, a).sum()))(w, data)], expected)
    curvatures = next(hessians(lambda w: terms(w, rest).sum(), w))
    for result in hessians(lambda w: terms(w, data).sum(), w):
        if name in ("pow", "quotient", "acosh", "chord", "norm", "matrix"):
            assert_all([result], curvatures)
        assert_all([np.where(np.isnan(result), curvatures, result)], curvatures)


def test_a_zero_that_varies_still_has_its_derivative():
    def slope(c, mode):
        return mode(lambda w: sb.sqrt(1 + w * c).sum())(np.array([3.0]))[0]

    for mode in (sb.grad, forward_gradient):
        assert_all(gradients(lambda c, mode=mode: slope(c, mode), np.zeros(1)), [0.5])


@pytest.mark.parametrize(
    ("f", "name"),
    [
        (lambda x: sb.sqrt(x) ** 2, "sqrt"),
        (lambda x: sb.where(x >= 0, sb.sqrt(x) * sb.sqrt(x), 0), "sqrt"),
        (lambda x: (x * x * x) ** (1 / 3), "pow"),
        (lambda x: sb.exp(sb.log(x)), "log"),
        (lambda x: 1 / (1 / x), "divide"),
    ],
)
def test_a_limit_that_the_graph_cannot_show_is_nan_with_a_warning(f, name):
    for slope in (sb.grad(f), lambda x: sb.jvp(f, (x,), (1.0,))[1], lambda x: sb.vjp(f, x)[1](1.0)):
        with pytest.warns(RuntimeWarning, match=name):
            assert np.isnan(slope(0.0)).all()


def test_a_nan_that_wins_is_not_hidden():
    x = np.array([-1.0, 4])
    for floor in (lambda y: sb.maximum(y, 1).sum(), sb.max, lambda y: sb.relu(y).sum()):
        assert np.isnan(sb.grad(lambda x, floor=floor: floor(sb.sqrt(x)))(x)[0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_impossible_terms_of_a_logsumexp_add_nothing(dtype):
    allowed = np.array([[0, 0], [-INF, -INF], [0, -INF]], dtype)
    w, rtol = np.array([0.5, -1], dtype), 10 * np.finfo(dtype).eps
    p = special.softmax(w + np.log([2, 1]))
    for f in (
        lambda w: sb.logsumexp(sb.logsumexp(w + allowed, axis=1)),
        lambda w: sb.log(sb.exp(sb.logsumexp((w + allowed)[None], (0, 2))).sum()),
        lambda w: sb.logsumexp(sb.logsumexp(sb.where(allowed == 0, w, -INF), 1, keepdims=True)),
    ):
        assert_all(gradients(f, w), p, rtol)
        assert_all(hessians(f, w), np.diag(p) - np.outer(p, p), rtol)
    slopes = sb.grad(lambda z: sb.logsumexp(sb.logsumexp(z, 1)))(w + allowed)
    assert_all([slopes], special.softmax(w + allowed), rtol)


def test_a_temperature_of_masked_logits():
    z, t = np.array([1.0, -INF, 2]), np.array([2.0])
    for f in (sb.logsumexp, lambda z: sb.softmax(z)[0]):
        for scaled in (lambda z, t: z / t, lambda z, t: -2 * (-t * z)):
            expected = sb.grad(lambda t, f=f, scaled=scaled: f(scaled(z[::2], t)))(t)
            assert_all(gradients(lambda t, f=f, scaled=scaled: f(scaled(z, t)), t), expected)


NORMS = {
    "norm": sb.vector_norm,
    "rows": lambda x: sb.vector_norm(x[None], 1)[0],
    "hypot": lambda x: sb.hypot(x[0], x[1]),
}


@pytest.mark.parametrize("name", NORMS)
def test_the_curvature_through_a_norm_at_zero_is_right_or_nan(name):
    norm, origin = NORMS[name], np.zeros(2)
    for f, curvature in [
        (lambda x: norm(x) ** 2, 2),
        (lambda x: norm(x) * norm(x), 2),
        (lambda x: sb.exp(-(norm(x) ** 2) / 4), -0.5),
        (lambda x: norm(x) ** 3, 0),
        (lambda x: sb.relu(norm(x) - 1) ** 2, 0),
        (lambda x: sb.squared_norm(x / sb.maximum(norm(x), 0.5)), 8),
    ]:
        assert_all(gradients(f, origin), origin)
        assert_all(hessians(f, origin), curvature * np.eye(2))
    for f in (norm, lambda x: sb.cos(norm(x))):
        assert_all(gradients(f, origin), origin)
        assert all(np.isnan(np.diag(each)).all() for each in hessians(f, origin))


def test_a_distance_from_itself_has_no_curvature_along_any_tangent():
    def total(x):
        return sb.vector_norm(x[:, None] - x, -1).sum()

    x, v = np.array([[0.0, 0], [3, 0]]), np.array([[1.0, 3], [0, 0]])
    assert_all([sb.jvp(sb.grad(total), (x,), (v,))[1]], [[0, 2], [0, -2]])


def test_the_curvature_of_a_squared_magnitude():
    assert_all(hessians(lambda x: (abs(x) ** 2).sum(), np.array([0.0, -2])), 2 * np.eye(2))
    assert_all(hessians(lambda x: (abs(x) ** 2 + abs(x)).sum(), np.zeros(1)), [[2]])


# A function, points, and there its first and second derivatives.
LIMITS = {
    "softplus": (sb.softplus, [-INF, 0, INF], [0, 0.5, 1], [0, 0.25, 0]),
    "sigmoid": (sb.sigmoid, [-INF, 0, INF], [0, 0.25, 0], [0, 0, 0]),
    "tanh": (sb.tanh, [-INF, 0, INF], [0, 1, 0], [0, 0, 0]),
    "exp": (sb.exp, [-INF], [0], [0]),
    "expm1": (sb.expm1, [-INF], [0], [0]),
    "log": (sb.log, [INF], [0], [0]),
    "sqrt": (sb.sqrt, [INF], [0], [0]),
    "atan": (sb.atan, [-INF, 0, INF], [0, 1, 0], None),
    "asinh": (sb.asinh, [-INF, 0, INF], [0, 1, 0], None),
    "atan2": (lambda x: sb.atan2(1, x), [-INF, 0, INF], [0, -1, 0], None),
    "hypot": (lambda x: sb.hypot(x, 2), [0], [0], [0.5]),
    "powers of 0": (lambda x: (x ** np.arange(4.0)).sum(), [0], [1], [2]),
    "power 2.5": (lambda x: x**2.5, [0], [0], [0]),
    "0 to a power": (lambda x: 0**x, [0.5, 2], [0, 0], [0, 0]),
    "infinity to a power": (lambda x: INF**x, [-2], [0], [0]),
    "relu": (sb.relu, [-INF, 0, INF], [0, 0, 1], [0, 0, 0]),
    "abs": (sb.abs, [-INF, 0, INF], [-1, 0, 1], [0, 0, 0]),
    "a tie": (lambda x: sb.maximum(x, 1), [1], [0.5], [0]),
    "a tie with itself": (lambda x: sb.minimum(x * x, x * x), [1], [2], [2]),
    "clip": (lambda x: sb.clip(x, 0, 1), [-INF, 0, 1, INF], [0, 0.5, 0.5, 0], [0, 0, 0, 0]),
}


@pytest.mark.parametrize("name", LIMITS)
def test_limits_and_ties(name):
    f, points, slopes, curvatures = LIMITS[name]
    for i, point in enumerate(points):
        x = np.array([float(point)])
        assert_all(gradients(lambda x: f(x[0]), x), [slopes[i]])
        if curvatures is not None:
            assert_all(hessians(lambda x: f(x[0]), x), [[curvatures[i]]])
