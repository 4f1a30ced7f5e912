"""Reductions, running totals and sorting against JAX, over random axes and dtypes."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import lax

from agreement import compared, in_both_modes


def with_corners(cases, shape, dtype):
    """Many ties, and for floats NaN, infinities and both zeros."""
    return cases.rng.choice(cases.corners(dtype), shape)


def draw_line(cases):
    """A shape, and an axis of it that may be long."""
    shape = cases.shape(cases.between(1, 3))
    axis = cases.between(0, len(shape) - 1)
    shape[axis] = cases.pick([1, 2, 7, 70, 600])
    return shape, axis


@in_both_modes
def test_reductions(bits):
    with compared(bits) as cases:
        for _ in range(12):
            shape = cases.shape(cases.between(0, 4), 5)
            axes = cases.subset(len(shape))
            x = cases.whole(shape, cases.dtype(cases.numbers))
            cases.add_transformed(partial(lax.reduce_sum, axes=axes), x)
            signs = np.where(x == 0, 2, np.sign(x)).astype(x.dtype)
            cases.add_transformed(partial(lax.reduce_prod, axes=axes), signs, ulps=8)
            for function in (lax.reduce_max, lax.reduce_min):
                cases.add(partial(function, axes=axes), with_corners(cases, shape, cases.dtype()))
            dtype = np.dtype(bool) if cases.chance() else cases.pick(cases.integers)
            for function in (lax.reduce_and, lax.reduce_or, lax.reduce_xor):
                cases.add(partial(function, axes=axes), with_corners(cases, shape, dtype))


@in_both_modes
def test_positions_of_extremes(bits):
    with compared(bits) as cases:
        for _ in range(10):
            shape, axis = draw_line(cases)
            x = with_corners(cases, shape, cases.dtype())
            for function in (lax.argmax, lax.argmin):
                index = cases.pick([dtype for dtype in cases.integers if dtype.itemsize > 1])
                cases.add(partial(function, axis=axis, index_dtype=index), x)


def test_reductions_by_a_function():
    def larger_and_total(a, b):
        return lax.max(a[0], b[0]), a[1] + b[1]

    def variadic(x, y, axes):
        return lax.reduce((x, y), (x.dtype.type(2), y.dtype.type(0)), larger_and_total, axes)

    def single(x, start, axes):
        return lax.reduce(x, start, lambda a, b: jnp.minimum(abs(a), abs(b)), axes)

    with compared() as cases:
        for _ in range(6):
            # XLA leaves the start out where there is one term.
            shape = [n + (n == 1) for n in cases.shape(cases.between(1, 3), 6)]
            axes = cases.subset(len(shape), cases.between(1, len(shape)))
            x = cases.whole(shape, cases.dtype(cases.numbers))
            y = cases.whole(shape, cases.pick([x.dtype, *cases.integers]))
            cases.add(partial(variadic, axes=axes), x, y)
            cases.add(partial(single, axes=axes), abs(x), np.array(3, x.dtype))


@in_both_modes
def test_running_totals(bits):
    with compared(bits) as cases:
        for _ in range(5):
            shape, axis = draw_line(cases)
            along = {"axis": axis, "reverse": cases.chance()}
            x = cases.whole(shape, cases.dtype(cases.numbers))
            cases.add_transformed(partial(lax.cumsum, **along), x)
            cases.add(partial(lax.cumprod, **along), np.where(x > 0, 1, -1).astype(x.dtype))
            for function in (lax.cummax, lax.cummin):
                cases.add(partial(function, **along), with_corners(cases, shape, x.dtype))
        for function in (lax.cumsum, lax.cumlogsumexp, jnp.sort):
            cases.add(partial(function, axis=0), cases.whole([0, 3]))
        logs = cases.normal(2, 11)
        logs[0, :2] = logs[1, 5] = -np.inf
        for reverse in (False, True):
            cases.add(partial(lax.cumlogsumexp, axis=1, reverse=reverse), logs, ulps=8)


@in_both_modes
def test_sorting(bits):
    def sort(*operands, **options):
        return lax.sort(operands, **options)

    with compared(bits) as cases:
        for _ in range(10):
            shape, axis = draw_line(cases)
            operands = [
                with_corners(cases, shape, cases.dtype()) for _ in range(cases.between(1, 3))
            ]
            keys = cases.between(1, len(operands))
            cases.add(partial(sort, dimension=axis, num_keys=keys), *operands, zero_signs=True)
            x = with_corners(cases, shape, cases.dtype(cases.numbers))
            cases.add(partial(lax.top_k, k=cases.between(0, shape[-1])), x, zero_signs=True)
        for dtype in (cases.float, np.dtype(np.int8), np.dtype(np.uint32)):
            for x in (with_corners(cases, [3, 1001], dtype), cases.whole([2, 999], dtype, 500)):
                cases.add(partial(lax.top_k, k=cases.between(1, 9)), x, zero_signs=True)
        cases.add(partial(lax.top_k, k=3), np.zeros(301, np.uint8))
        cases.add(partial(lax.top_k, k=2, axis=1), cases.whole([2, 90, 3], most=50))
        x = cases.normal(140, 3)
        cases.add_gradient(partial(jnp.sort, axis=0), x)
        cases.add_gradient(partial(lax.top_k, k=2), x)
        for function in (lax.approx_max_k, lax.approx_min_k):
            cases.add(partial(function, k=5, reduction_dimension=0), x)
