"""The factorisations beside SciPy's LAPACK. With -s it prints the errors of docs/numerics.md."""

import itertools
from collections import defaultdict

import matrices
import mpmath
import numpy as np
import pytest
import scipy.linalg
import torch

import samebits as sb

SHAPES = [(1, 1), (2, 2), (1, 5), (5, 1), (3, 3), (7, 4), (4, 7), (33, 33), (34, 70), (300, 37)]
SHAPES += [(130, 130)]
SIZES = [1, 2, 3, 4, 17, 33, 65, 130]

in_both_dtypes = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def arrays(results):
    return [np.asarray(x) for x in results]


def in_epsilons(difference, scale, dtype):
    """Its Frobenius norm over that of `scale`."""
    largest = np.max(np.abs(scale), initial=np.finfo(dtype).tiny)
    size = np.linalg.norm((scale / largest).astype(float)) or 1
    return np.linalg.norm((difference / largest).astype(float)) / size / np.finfo(dtype).eps


def residual(a, left, right):
    """In extended precision, so that measuring adds no error."""
    return in_epsilons(left.astype(np.longdouble) @ right.astype(np.longdouble) - a, a, a.dtype)


def skewness(columns):
    identity = np.eye(columns.shape[1], dtype=columns.dtype)
    return residual(identity, columns.T, columns)


class Errors:
    """For each shape, the worst must be within twice LAPACK's worst and a few epsilons.

    On one matrix, either library may be lucky.
    """

    def __init__(self, dtype):
        self._name, self._all = np.dtype(dtype).name, defaultdict(lambda: defaultdict(list))

    def add(self, measure, ours, lapacks, matrix):
        assert np.isfinite(ours), f"{measure} of {matrix}"
        self._all[measure][matrix[1]].append((ours, lapacks))

    def check(self):
        for measure, by_shape in self._all.items():
            worst = {shape: np.max(pairs, 0) for shape, pairs in by_shape.items()}
            ours, lapacks = np.max(list(worst.values()), 0)
            print(f"\n{self._name} {measure}: {ours:.1f}, and LAPACK {lapacks:.1f}", end="")
            for shape, (ours, lapacks) in worst.items():
                assert ours <= 2 * lapacks + 4, f"{measure} of {shape}"


def general_matrices(seed, dtype, shapes=SHAPES):
    rng = np.random.default_rng(seed)
    for shape in shapes:
        for name, a in matrices.general(rng, *shape, dtype).items():
            yield (name, shape), a


def lead_with_a_positive(rows):
    return np.all(np.take_along_axis(rows, np.argmax(abs(rows), -1)[:, None], -1) > 0)


@in_both_dtypes
def test_lu_is_as_accurate_as_lapack(dtype):
    errors = Errors(dtype)
    for name, a in general_matrices(1, dtype):
        ours = order, lower, upper = arrays(sb.lu(a, p_indices=True))
        theirs = scipy.linalg.lu(a, p_indices=True)
        assert sorted(order) == list(range(len(a)))
        assert np.all(np.diag(lower) == 1)
        assert np.all(abs(lower) <= 1)
        assert not np.triu(lower, 1).any()
        assert not np.tril(upper, -1).any()
        if name[0] == "normal":
            assert np.array_equal(order, theirs[0])
        errors.add("lu", *(residual(a, left[p], u) for p, left, u in (ours, theirs)), name)
    errors.check()


@in_both_dtypes
def test_qr_is_as_accurate_as_lapack_and_has_its_signs(dtype):
    errors = Errors(dtype)
    for name, a in general_matrices(2, dtype):
        ours, theirs = arrays(sb.qr(a)), scipy.linalg.qr(a, mode="economic")
        assert not np.tril(ours[1], -1).any()
        assert np.array_equal(sb.qr(a, "r"), ours[1])
        errors.add("qr", residual(a, *ours), residual(a, *theirs), name)
        errors.add("Q", skewness(ours[0]), skewness(theirs[0]), name)
        if name[0] in ("normal", "huge", "tiny", "zero", "identity", "graded columns"):
            for own, other in zip(sb.qr(a, "complete"), scipy.linalg.qr(a), strict=True):
                assert in_epsilons(np.asarray(own) - other, other, dtype) < 300, name
    errors.check()


@in_both_dtypes
def test_eigh_is_as_accurate_as_lapack(dtype):
    errors, rng = Errors(dtype), np.random.default_rng(3)
    for size in SIZES:
        for name, a in matrices.symmetric(rng, size, dtype).items():
            unread = np.triu(np.full_like(a, np.nan), 1)
            ours = values, vectors = arrays(sb.eigh(np.tril(a) + unread))
            theirs = scipy.linalg.eigh(a, driver="ev")
            assert np.all(values[:-1] <= values[1:])
            assert lead_with_a_positive(vectors.T)
            errors.add("eigh", *(residual(a, v * w, v.T) for w, v in (ours, theirs)), (name, size))
            errors.add("eigenvectors", skewness(vectors), skewness(theirs[1]), (name, size))
    errors.check()


@in_both_dtypes
def test_svd_is_as_accurate_as_lapack(dtype):
    errors = Errors(dtype)
    for name, a in general_matrices(4, dtype):
        ours = u, s, vh = arrays(sb.svd(a, full_matrices=False))
        theirs = scipy.linalg.svd(a, full_matrices=False, lapack_driver="gesvd")
        assert np.all(s[:-1] >= s[1:])
        assert not np.signbit(s).any()
        assert lead_with_a_positive(u.T if len(a) < len(a.T) else vh)
        assert np.array_equal(sb.svd(a, compute_uv=False), s)
        errors.add("svd", *(residual(a, x * w, y) for x, w, y in (ours, theirs)), name)
        skews = (max(skewness(x), skewness(y.T)) for x, _, y in (ours, theirs))
        errors.add("singular vectors", *skews, name)
    errors.check()


@in_both_dtypes
def test_a_full_svd_completes_the_thin_one(dtype):
    for name, a in general_matrices(5, dtype, [(9, 4), (3, 40)]):
        (u, s, vh), thin = arrays(sb.svd(a)), sb.svd(a, full_matrices=False)
        assert np.array_equal(u[:, : len(s)], thin.U)
        assert np.array_equal(vh[: len(s)], thin.Vh)
        assert (u.shape, vh.shape) == ((len(a),) * 2, (len(a.T),) * 2)
        assert max(skewness(u), skewness(vh)) < 10, name


@in_both_dtypes
def test_triangular_solves_are_as_accurate_as_lapack(dtype):
    errors, rng = Errors(dtype), np.random.default_rng(6)
    for (size, sides), lower, trans, unit in itertools.product(
        [(1, 1), (6, 1), (70, 2), (150, 31)], [False, True], [0, 1], [False, True]
    ):
        triangle = np.linalg.qr(matrices.general(rng, size, size, dtype)["ill-conditioned"])[1]
        if unit:
            triangle = triangle / np.diag(triangle)[:, None]
        a = triangle + np.tril(np.full_like(triangle, np.nan), 0 if unit else -1)
        a, b = a.T if lower else a, rng.normal(size=(size, sides)).astype(dtype)
        read = triangle.T if lower != trans else triangle
        solutions = (
            np.asarray(sb.solve_triangular(a, b, trans, lower, unit)),
            scipy.linalg.solve_triangular(a, b, trans, lower, unit, check_finite=False),
        )
        sizes = (
            in_epsilons(read.astype(np.longdouble) @ x - b, abs(read) @ abs(x), dtype)
            for x in solutions
        )
        errors.add("solve_triangular", *sizes, ((lower, trans, unit), size))
    errors.check()


def test_small_values_of_graded_matrices_keep_their_digits():
    rng = np.random.default_rng(7)
    grades = np.geomspace(1, 1e-60, 12)
    bidiagonal = np.diag(grades * rng.uniform(1, 2, 12)) + np.diag(grades[1:], 1)
    dense = grades[:, None] * matrices.symmetric_with_values(rng, rng.uniform(1, 2, 12)) * grades
    with mpmath.workdps(200):
        for a in (bidiagonal, np.flip(bidiagonal).T, grades * rng.normal(size=(20, 12))):
            exact = np.array(mpmath.svd_r(mpmath.matrix(a), compute_uv=False), float).ravel()
            np.testing.assert_allclose(sb.svd(a, compute_uv=False), exact, rtol=1e-13)
        exact = np.array(mpmath.eigsy(mpmath.matrix(dense), eigvals_only=True), float).ravel()
        np.testing.assert_allclose(sb.eigh(dense).eigenvalues, exact, rtol=1e-12)


@in_both_dtypes
def test_slogdet_is_numpys(dtype):
    for name, a in general_matrices(8, dtype, [(1, 1), (2, 2), (7, 7), (40, 40)]):
        if name[0] in ("normal", "huge", "tiny", "zero", "ones", "identity", "zero diagonal"):
            (sign, logarithm), expected = arrays(sb.slogdet(a)), np.linalg.slogdet(a)
            assert sign == expected.sign, name
            assert logarithm == pytest.approx(
                expected.logabsdet, rel=300 * float(np.finfo(dtype).eps)
            )


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (0, 2, 2), (2, 0, 0), (2, 3, 0)])
def test_empty_matrices_have_numpys_factors(shape):
    a = np.zeros(shape)
    pairs = [(sb.qr(a, mode), np.linalg.qr(a, mode)) for mode in ("reduced", "complete")]
    pairs += [(sb.svd(a, full), np.linalg.svd(a, full)) for full in (False, True)]
    if shape[-1] == shape[-2]:
        pairs += [(sb.eigh(a), np.linalg.eigh(a)), (sb.slogdet(a), np.linalg.slogdet(a))]
        pairs += [([sb.solve_triangular(a, a)], [a])]
    p, lower, upper = arrays(sb.lu(a))
    for ours, theirs in [*pairs, ([p @ lower @ upper], [a])]:
        for own, other in zip(arrays(ours), theirs, strict=True):
            np.testing.assert_array_equal(own, other, strict=True)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_number_that_is_not_finite_spoils_only_its_own_matrix(bad):
    batch = np.random.default_rng(9).normal(size=(3, 40, 40))
    batch[1, 30, 2] = bad
    for factorise in (sb.qr, sb.eigh, sb.svd):
        for factor, alone in zip(arrays(factorise(batch)), factorise(batch[2]), strict=True):
            assert np.array_equal(factor[2], alone)
            assert np.isnan(factor[1][factor[2] != 0]).all()  # R keeps its zeros.
    assert np.isfinite(np.asarray(sb.slogdet(batch)[1])).tolist() == [True, False, True]


def test_the_limits_of_the_range_are_reached():
    limits = np.finfo(float)
    for size in (limits.max / 4, limits.smallest_subnormal * 2):
        a = np.array([[2.0, 1], [1, 2]]) * size
        np.testing.assert_allclose(sb.eigh(a).eigenvalues, [size, 3 * size], rtol=1e-15)
        np.testing.assert_allclose(sb.svd(a).S, [3 * size, size], rtol=1e-15)
        assert skewness(np.asarray(sb.qr(a).Q)) < 3


def unsigned(x, axis):
    return x * x.sum(axis, keepdims=True)


def of_lu(m, a):
    return (sb.lu(a) if m is sb else torch.linalg.lu(a))[1:]


def of_eigh(m, a):
    lower = m.asarray(np.tri(a.shape[-1]))
    whole = a if m is sb else a * lower + (a * (1 - lower.T)).mT
    values, vectors = (sb if m is sb else torch.linalg).eigh(whole)
    return values, unsigned(vectors, -2)


def of_svd(m, a):
    u, s, vh = (sb if m is sb else torch.linalg).svd(a, full_matrices=False)
    return unsigned(u, -2), s, unsigned(vh, -1), u @ vh


def of_solves(m, a):
    b = a[..., :3] ** 2
    if m is sb:
        return sb.solve_triangular(a, b), sb.solve_triangular(a, b, 1, True, True)
    solve = torch.linalg.solve_triangular
    return solve(a, b, upper=True), solve(a.mT, b, upper=True, unitriangular=True)


SQUARE, ANY = [(4, 4)], [(4, 4), (5, 3), (3, 5)]
FACTORS = {
    "solve_triangular": (of_solves, SQUARE),
    "lu": (of_lu, ANY),
    "slogdet": (lambda m, a: (sb if m is sb else torch.linalg).slogdet(a), SQUARE),
    "qr": (lambda m, a: (sb if m is sb else torch.linalg).qr(a), ANY),
    "r": (lambda m, a: [sb.qr(a, "r") if m is sb else torch.linalg.qr(a).R], ANY),
    "eigh": (of_eigh, SQUARE),
    "svd": (of_svd, ANY),
    "s": (lambda m, a: [sb.svd(a, compute_uv=False) if m is sb else torch.linalg.svdvals(a)], ANY),
}


def total(m, factors):
    """It gives each element another weight."""
    weights = (np.cos(np.arange(np.prod(x.shape))).reshape(x.shape) for x in factors)
    return sum(m.sin(x * m.asarray(w)).sum() for x, w in zip(factors, weights, strict=True))


@pytest.mark.parametrize("name", FACTORS)
def test_two_orders_of_derivatives_are_pytorchs(name):
    factors, shapes = FACTORS[name]
    rng = np.random.default_rng(10)
    for shape in shapes:
        a, tangent = rng.normal(size=(2, 2, *shape))
        a += 2 * np.eye(*shape)

        def loss(a, m=sb):
            return total(m, factors(m, a))

        ours = sb.jvp(sb.grad(loss), (a,), (tangent,))
        theirs = torch.autograd.functional.vhp(
            lambda a: loss(a, torch), torch.tensor(a), torch.tensor(tangent)
        )[1]
        slope = torch.func.grad(lambda a: loss(a, torch))(torch.tensor(a))
        np.testing.assert_allclose(ours[0], slope.numpy(), atol=1e-10)
        np.testing.assert_allclose(ours[1], theirs.numpy(), atol=1e-8)
        along = sb.jvp(loss, (a,), (tangent,))[1]
        assert float(along) == pytest.approx(np.vdot(slope.numpy(), tangent), abs=1e-10)


@pytest.mark.parametrize("factors", [lambda a: sb.qr(a, "complete"), sb.svd, lambda a: sb.svd(a.T)])
def test_the_completing_vectors_have_derivatives(factors):
    a, step = np.random.default_rng(11).normal(size=(2, 6, 3)) * [[[1]], [[1e-6]]]

    def loss(a):
        return total(sb, factors(a))

    change = float(loss(a + step) - loss(a - step)) / 2
    assert np.vdot(sb.grad(loss)(a), step) == pytest.approx(change, rel=1e-6)


def test_values_have_derivatives_where_their_vectors_have_none():
    def squares(values):
        return (values**2).sum() / 2

    tall, same = np.eye(4, 3), np.stack([np.eye(3)] * 2)
    assert np.array_equal(sb.grad(lambda a: squares(sb.eigh(a).eigenvalues))(same), same)
    assert np.array_equal(sb.grad(lambda a: squares(sb.svd(a).S))(tall), tall)
    each = sb.grad(lambda a: squares(sb.map(lambda x: sb.eigh(x).eigenvalues, a)))
    assert np.array_equal(each(same), same)
    tall *= [1, 2, 3]
    assert np.isfinite(sb.grad(lambda a: sb.svd(a).U[:, :2].sum())(tall)).all()
    assert np.isnan(sb.grad(lambda a: sb.eigh(a).eigenvectors.sum())(same)).any()


def test_a_batch_has_the_bits_of_its_matrices():
    batch = np.random.default_rng(12).normal(size=(3, 2, 5, 5))
    for factors, _ in FACTORS.values():
        for number, together in enumerate(factors(sb, sb.asarray(batch))):
            mapped = sb.map(lambda a, f=factors, i=number: f(sb, a)[i], batch)
            assert np.array_equal(mapped, together)
            assert np.array_equal(factors(sb, sb.asarray(batch[2, 1]))[number], together[2, 1])


@pytest.mark.parametrize("shape", [(300, 300), (6000, 70)])
def test_threads_that_share_one_matrix_change_no_bit(shape):
    a = np.random.default_rng(13).normal(size=shape)
    square, results = a[: shape[1]], []
    for threads in (1, 5):
        with sb.using(threads=threads):
            factors = *sb.lu(a, p_indices=True), *sb.qr(a), *sb.eigh(square), *sb.svd(a, False)
            results.append(
                [x.tobytes() for x in arrays([*factors, sb.solve_triangular(square, a.T)])]
            )
    assert results[0] == results[1]
    u, s, vh = arrays(factors[-3:])
    np.testing.assert_allclose(u * s @ vh, a, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sb.eigh(np.ones((2, 3))), r"eigh.*\(2, 3\).*not square"),
        (lambda: sb.slogdet(np.ones((2, 3))), r"slogdet.*not square"),
        (lambda: sb.svd(np.ones(3)), r"svd.*takes a matrix"),
        (lambda: sb.qr(1.0), r"qr.*takes a matrix"),
        (lambda: sb.lu(np.ones(3)), r"lu.*takes a matrix"),
        (lambda: sb.solve_triangular(np.eye(2), np.ones(3)), r"solve_triangular.*as many rows"),
    ],
)
def test_a_mistake_names_the_operation_and_its_cause(call, message):
    with pytest.raises(sb.Error, match=message):
        call()
