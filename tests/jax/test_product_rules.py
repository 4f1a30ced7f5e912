"""Products against JAX, over random dimension numbers."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import lax

import samebits.jax
from agreement import compared, in_both_modes


def add_product(cases, batch, rows, columns, summed, dtype, preferred=None):
    operands, summed_axes, batch_axes = [], [], []
    for own in (rows, columns):
        shape = [*batch, *summed, *own]
        order = cases.order(len(shape))
        operands.append(cases.whole([shape[axis] for axis in order], dtype))
        batch_axes.append([order.index(axis) for axis in range(len(batch))])
        summed_axes.append([order.index(len(batch) + axis) for axis in range(len(summed))])
    numbers = summed_axes, batch_axes
    product = partial(lax.dot_general, dimension_numbers=numbers, preferred_element_type=preferred)
    deep = max(len(batch + rows + columns), *(x.ndim for x in operands)) == 8
    (cases.add if deep else cases.add_transformed)(product, *operands)


@in_both_modes
def test_dot_general(bits):
    with compared(bits) as cases:
        for _ in range(40):
            dtype = cases.dtype()
            wider = [
                d for d in cases.dtypes if d.kind == dtype.kind and d.itemsize > dtype.itemsize
            ]
            shapes = [cases.shape(cases.between(0, 2)) for _ in range(4)]
            add_product(cases, *shapes, dtype, cases.pick([None, *wider]))


def test_products_of_many_rows_or_many_axes():
    with compared() as cases:
        for dtype in (np.float64, np.int32):
            add_product(cases, [], [600, 2, 3], [5], [4], dtype)
            add_product(cases, [2], [3], [70, 40], [4], dtype)
            add_product(cases, [], [3], [5], [2, 600], dtype)
            add_product(cases, [], [3], [5], [70, 6, 6], dtype)
            add_product(cases, [2] * 6, [2], [2], [2], dtype)
            add_product(cases, [2] * 2, [2] * 3, [2] * 3, [2] * 3, dtype)


def test_products_in_another_dtype():
    with compared() as cases:
        for left, right, result in [("f4", "f8", "f8"), ("f8", "f8", "f4"), ("i1", "i1", "f4")]:
            product = partial(lax.dot, preferred_element_type=np.dtype(result))
            cases.add(product, cases.whole([2, 3], left, 100), cases.whole([3, 4], right, 100))


def test_ragged_products():
    with compared(32) as cases:
        sizes = np.array([2, 0, 3], np.int32)
        product = partial(lax.ragged_dot, group_sizes=sizes)
        cases.add(lax.ragged_dot, cases.whole([6, 4]), cases.whole([3, 4, 2]), sizes)
        cases.add_gradient(product, cases.whole([6, 4]), cases.whole([3, 4, 2]))


def test_a_row_has_the_same_bits_alone_as_in_a_batch():
    product = samebits.jax.jit(jnp.matmul)
    with compared(32) as cases:
        for rows, weights in [([700], [300]), ([700], [300, 1]), ([70, 40], [300, 5])]:
            x, w = cases.normal(*rows, 300), cases.normal(*weights)
            np.testing.assert_array_equal(product(x[:1], w), np.asarray(product(x, w))[:1])
