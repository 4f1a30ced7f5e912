"""jnp.linalg, jax.scipy.linalg and lax.linalg against JAX's own LAPACK."""

import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy import linalg

import samebits as sb
import samebits.jax
from agreement import compared, in_both_modes

SHAPES = [(4, 4), (2, 5, 3), (3, 5)]
EMPTY = [(0, 0), (0, 3), (3, 0), (0, 2, 2)]
# The factors of these small matrices are conditioned no worse than this.
CLOSE = {"ulps": 500}


def well_conditioned(cases, *shape):
    return cases.normal(*shape) / 3 + 2 * np.eye(*shape[-2:], dtype=cases.float)


def positive(a):
    return a @ a.mT + jnp.eye(a.shape[-2], dtype=a.dtype)


def unsigned(vectors, axis):
    """Libraries differ in the signs of eigenvectors and singular vectors."""
    return vectors * vectors.sum(axis, keepdims=True)


def add_with_gradient(cases, function, *args, **options):
    cases.add(function, *args, **CLOSE, **options)
    cases.add_gradient(function, *args, ulps=5000, **options)


@in_both_modes
def test_triangular_solves(bits):
    with compared(bits) as cases:
        names = "left_side", "lower", "transpose_a", "unit_diagonal"
        for values in itertools.product([False, True], repeat=4):
            options = dict(zip(names, values, strict=True))
            batch, sides = cases.pick([(), (2,), (2, 1)]), cases.between(0, 3)
            b = cases.normal(*batch, *((4, sides) if options["left_side"] else (sides, 4)))
            solve = partial(lax.linalg.triangular_solve, **options)
            cases.add_transformed(solve, well_conditioned(cases, *batch, 4, 4), b, **CLOSE)


@in_both_modes
def test_cholesky(bits):
    with compared(bits) as cases:
        a, b = cases.normal(2, 4, 4), cases.normal(4)
        add_with_gradient(cases, lambda a: jnp.linalg.cholesky(positive(a)), a)
        add_with_gradient(
            cases, lambda a, b: linalg.cho_solve(linalg.cho_factor(positive(a)), b), a[0], b
        )
        cases.add(lambda a: jnp.linalg.cholesky(positive(a), upper=True), a, **CLOSE)
        cases.add(lax.linalg.cholesky_update, np.triu(well_conditioned(cases, 4, 4)), b, **CLOSE)
        diagonals = np.array([[1, 4, 9], [1, 4, -1], [1, 4, 0], [0, 1, 1], [-1, 1, 1]])
        cases.add(jnp.linalg.cholesky, (diagonals[:, None] * np.eye(3)).astype(cases.float))
        cases.add(jnp.linalg.cholesky, cases.normal(2, 0, 0))


@in_both_modes
def test_lu_and_what_is_built_on_it(bits):
    with compared(bits) as cases:
        for shape in SHAPES + EMPTY:
            cases.add(lax.linalg.lu, cases.normal(*shape), **CLOSE)
        singular = np.array([[0, 1, 2, 4], [0, 2, 4, 8], [0, 4, 1, 0], [0, 0, 0, 0]], cases.float)
        for function in (lax.linalg.lu, jnp.linalg.slogdet, jnp.linalg.det):
            cases.add(function, singular)
        a, b = np.flip(well_conditioned(cases, 2, 5, 5), 1), cases.normal(2, 5, 2)
        for function in (jnp.linalg.inv, jnp.linalg.det, jnp.linalg.slogdet):
            add_with_gradient(cases, function, a)
        add_with_gradient(cases, linalg.lu, a[0, :, :4])
        add_with_gradient(cases, jnp.linalg.solve, a, b)
        cases.add(lambda a, b: linalg.lu_solve(linalg.lu_factor(a), b, 1), a[0], b[0], **CLOSE)
        cases.add(partial(jnp.linalg.matrix_power, n=-2), a, **CLOSE)


@in_both_modes
def test_qr(bits):
    with compared(bits) as cases:
        for shape, mode in itertools.product(SHAPES + EMPTY, ["reduced", "complete", "r", "raw"]):
            cases.add(partial(jnp.linalg.qr, mode=mode), cases.normal(*shape), **CLOSE)
        for shape in SHAPES:
            cases.add_gradient(jnp.linalg.qr, well_conditioned(cases, *shape), ulps=5000)
            cases.add(partial(lax.linalg.qr, pivoting=True), cases.normal(*shape), **CLOSE)
        a, taus = cases.normal(2, 5, 3) / 2, cases.uniform(0, 1, 2, 3)
        for count in (0, 2, 3):
            cases.add(lax.linalg.householder_product, a, taus[:, :count], **CLOSE)
        cases.add(lax.linalg.ormqr, a, taus, cases.normal(2, 5, 2), **CLOSE)
        cases.add(partial(jnp.linalg.slogdet, method="qr"), cases.normal(4, 4), **CLOSE)


@in_both_modes
def test_eigh(bits):
    def eigh(a, **options):
        values, vectors = jnp.linalg.eigh(a, **options)
        return values, unsigned(vectors, -2)

    with compared(bits) as cases:
        a = cases.normal(2, 5, 5) + np.diag(np.arange(0, 15, 3, dtype=cases.float))
        add_with_gradient(cases, eigh, a)
        add_with_gradient(cases, jnp.linalg.eigvalsh, a)
        for triangle in "LU":
            cases.add(partial(eigh, UPLO=triangle, symmetrize_input=False), a, **CLOSE)
        cases.add(eigh, cases.normal(2, 0, 0))
        cases.add(eigh, np.full((3, 3), np.nan, cases.float))


@in_both_modes
def test_svd_and_what_is_built_on_it(bits):
    def thin(a):
        u, s, vh = jnp.linalg.svd(a, full_matrices=False)
        return unsigned(u, -2), s, unsigned(vh, -1)

    def full(a):
        u, s, vh = jnp.linalg.svd(a)
        return u[..., s.shape[-1] :] @ u[..., s.shape[-1] :].mT, s, vh.mT @ vh

    with compared(bits) as cases:
        for shape in SHAPES:
            a = well_conditioned(cases, *shape) * np.arange(1, shape[-1] + 1, dtype=cases.float)
            add_with_gradient(cases, thin, a)
            cases.add(full, a, **CLOSE)
        for shape in EMPTY:
            cases.add(jnp.linalg.svd, cases.normal(*shape))
        a, b = well_conditioned(cases, 6, 3), cases.normal(6, 2)
        for function in (jnp.linalg.pinv, jnp.linalg.cond, partial(jnp.linalg.norm, ord="nuc")):
            add_with_gradient(cases, function, a)
        add_with_gradient(cases, lambda a, b: jnp.linalg.lstsq(a, b)[0], a, b)
        deficient = cases.whole((6, 2)) @ cases.whole((2, 4))
        for function in (jnp.linalg.matrix_rank, jnp.linalg.pinv):
            cases.add(function, deficient, **CLOSE)


@in_both_modes
def test_reductions_and_tridiagonal_systems(bits):
    with compared(bits) as cases:
        for a in (cases.normal(2, 5, 5), cases.normal(1, 1)):
            cases.add(partial(lax.linalg.tridiagonal, lower=a.ndim == 2), a, **CLOSE)
        cases.add(lax.linalg.tridiagonal, cases.normal(4, 4), **CLOSE)
        cases.add(partial(linalg.hessenberg, calc_q=True), cases.normal(5, 5), **CLOSE)
        product = partial(lax.linalg.symmetric_product, alpha=2.0, beta=0.5, symmetrize_output=True)
        cases.add(product, cases.normal(3, 4), cases.normal(3, 3), **CLOSE)
        below, above = cases.uniform(1, 2, 2, 2, 6)
        b = cases.normal(2, 6, 3)
        # The first system needs pivots, and the last is singular.
        for main in (0 * below, 4 + below):
            cases.add(lax.linalg.tridiagonal_solve, below, main, above, b, **CLOSE)
        cases.add_gradient(lax.linalg.tridiagonal_solve, below, main, above, b, ulps=5000)
        cases.add(lax.linalg.tridiagonal_solve, *[np.ones(2, cases.float)] * 3, b[0, :2])


def test_functions_of_matrices():
    def eigh_tridiagonal(main, off):
        values, vectors = linalg.eigh_tridiagonal(main, off)
        return values, unsigned(vectors, 0)

    with compared() as cases:
        a = well_conditioned(cases, 4, 4)
        add_with_gradient(cases, linalg.expm, a)
        cases.add(linalg.polar, a, **CLOSE)
        cases.add(eigh_tridiagonal, np.arange(5.0), cases.uniform(1, 2, 4), ulps=5000)


@pytest.mark.parametrize(
    ("function", "name"),
    [(jnp.linalg.eigvals, "eig"), (linalg.schur, "schur"), (linalg.sqrtm, "(schur|convert)")],
)
def test_what_needs_complex_numbers_is_refused_by_name(function, name):
    with pytest.raises(sb.Error, match=rf"{__file__}, line \d+: .* operation {name}.*complex"):
        samebits.jax.jit(lambda a: jax.tree.leaves(function(a))[0].real)(np.eye(3))
