"""Gathers, scatters and dynamic slices against JAX, over random dimension numbers and modes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from agreement import compared, in_both_modes

MODES = ["clip", "fill", "promise_in_bounds"]
SCATTERS = [lax.scatter, lax.scatter_min, lax.scatter_max]


def draw_starts(cases, shape, extents):
    """Most lie inside, and the others on either side."""
    most = np.broadcast_to(extents, shape)
    far = cases.rng.integers(-3, most + 3)
    starts = np.where(cases.rng.random(shape) < 0.25, far, cases.rng.integers(0, most + 1))
    dtype = cases.pick(cases.integers)
    # XLA takes a huge unsigned constant for a negative one.
    return (abs(starts) if dtype.kind == "u" else starts).astype(dtype)


def draw_blocks(cases):
    """An operand, indices, the five dimension numbers, a block's sizes and the blocks' shape."""
    shape = cases.shape(cases.between(1, 4), 5)
    roles = [cases.pick(["block", "block", "collapsed", "paired"]) if n else "block" for n in shape]
    paired, collapsed, kept = (
        [axis for axis, role in enumerate(roles) if role == name]
        for name in ("paired", "collapsed", "block")
    )
    sizes = [
        (cases.between(min(1, extent), extent) if cases.chance() else extent) if axis in kept else 1
        for axis, extent in enumerate(shape)
    ]
    indexed = [axis for axis in cases.order(len(shape)) if axis not in paired and cases.chance(0.7)]
    counts = cases.shape(len(paired) + cases.between(0, 2), 3)
    partners = cases.subset(len(counts), len(paired))
    for axis, partner in zip(paired, partners, strict=True):
        counts[partner] = shape[axis]
    block_axes = sorted(cases.subset(len(counts) + len(kept), len(kept)))
    blocks = list(counts)
    for place, axis in zip(block_axes, kept, strict=True):
        blocks.insert(place, sizes[axis])
    room = np.array([shape[axis] - sizes[axis] for axis in indexed], int)
    indices = draw_starts(cases, [*counts, len(indexed)], room)
    numbers = tuple(map(tuple, (block_axes, collapsed, indexed, paired, partners)))
    return cases.whole(shape, cases.dtype(), most=100), indices, numbers, sizes, blocks


def add_with_either_indices(cases, function, x, indices, *rest, **options):
    """The indices are an argument, or they are known when the function is traced."""
    if cases.chance(0.7):
        cases.add_transformed(function, x, indices, *rest, **options)
    else:
        label = f"{function} at {indices.tolist()}"
        cases.add_transformed(lambda x, *rest: function(x, indices, *rest), x, *rest, label=label)


@in_both_modes
def test_gather(bits):
    with compared(bits) as cases:
        for _ in range(80):
            x, indices, numbers, sizes, _ = draw_blocks(cases)
            gather = partial(
                lax.gather,
                dimension_numbers=lax.GatherDimensionNumbers(*numbers),
                slice_sizes=sizes,
                mode=cases.pick(MODES),
                fill_value=cases.pick([None, 1]),
            )
            add_with_either_indices(cases, gather, x, indices)


@in_both_modes
def test_scatter(bits):
    with compared(bits) as cases:
        for _ in range(80):
            x, indices, numbers, _, blocks = draw_blocks(cases)
            updates = cases.whole(blocks, x.dtype, most=2)
            kinds = SCATTERS + ([] if x.dtype == bool else [lax.scatter_add, lax.scatter_sub])
            options = {
                "dimension_numbers": lax.ScatterDimensionNumbers(*numbers),
                "mode": cases.pick(MODES),
            }
            scatter = partial(cases.pick(kinds), **options)
            if scatter.func in (lax.scatter_min, lax.scatter_max):  # Ties share a gradient.
                cases.add_transformed(scatter, x, indices, updates, ulps=4)
            else:
                add_with_either_indices(cases, scatter, x, indices, updates)
            if cases.chance(0.2) and x.dtype != bool:
                cases.add(partial(lax.scatter_mul, **options), x, indices, updates)
            if cases.chance(0.1) and x.dtype != bool:
                apply = partial(lax.scatter_apply, func=lambda x: x + x, update_shape=tuple(blocks))
                cases.add(partial(apply, **options), x, indices)


@in_both_modes
def test_dynamic_slices(bits):
    def part(x, starts, sizes):
        return lax.dynamic_slice(x, list(starts), sizes)

    def update(x, starts, block):
        return lax.dynamic_update_slice(x, block, list(starts))

    with compared(bits) as cases:
        for _ in range(15):
            x = cases.whole(cases.shape(cases.between(1, 4), 5), cases.dtype(), most=100)
            sizes = [cases.pick([n, cases.between(min(1, n), n)]) for n in x.shape]
            starts = draw_starts(cases, [x.ndim], np.array(x.shape))
            add_with_either_indices(cases, partial(part, sizes=sizes), x, starts)
            add_with_either_indices(cases, update, x, starts, cases.whole(sizes, x.dtype))


def test_numpy_indexing():
    functions = [
        lambda x, i: x[i],
        lambda x, i: x[:, i, 1:3],
        lambda x, i: x[i, :, i],
        lambda x, i: x[i[:, None], i, ::-2],
        lambda x, i: x[..., None, i[0]],
        lambda x, i: x.at[i].get(mode="fill", fill_value=7),
        lambda x, i: x.at[1:-1, 1:-1].add(x[2:, :-2]),
        lambda x, i: x.at[::2, -1].set(3),
        lambda x, i: x.at[i, :, i].add(x[0, :, 0]),
        lambda x, i: x.at[i[0], 1:].divide(2),
        lambda x, i: jnp.take_along_axis(x, i[None, :, None], 1, mode="clip"),
        lambda x, i: jax.ops.segment_sum(x[0], i[:5], 3),
        lambda x, i: jnp.diagonal(x, 1, 0, 2),
    ]
    with compared() as cases:
        for number, function in enumerate(functions):
            x, i = cases.whole([4, 5, 6], most=100), np.array([2, -1, 0, 9, 2, -8])
            cases.add(function, x, i, label=number)
            cases.add_gradient(function, x, i, label=number)
            cases.add_batched(function, x, i, label=number)


def test_many_rows_and_many_axes():
    with compared() as cases:
        x, i = cases.whole([50, 3]), cases.rng.integers(-60, 60, (700, 4))
        cases.add(lambda x, i: x[i], x, i)
        cases.add_gradient(lambda x, i: x[i], x, i)
        cases.add(jax.vmap(lambda x, i: x[i]), cases.whole([700, 9]), i)
        cases.add_transformed(lambda x: x.at[3, 1:3].add(x[0, :2]).at[-1].set(5), x)
        deep = cases.whole([2] * 8)
        for axis in (0, 3, 7):
            cases.add(partial(jnp.take, axis=axis), deep, np.array([1, 0, 1]))
        cases.add(lambda x, i: x.at[:, i, ..., i].add(1), deep, np.array([1, 0, 1]))


def test_indices_and_fills_that_a_double_cannot_hold():
    with compared() as cases:
        x = np.array([1, 2**62 + 1, 3])
        cases.add(lambda x, i: x.at[i].get(mode="fill", fill_value=2**61 + 1), x, np.array([1, 5]))
        starts = np.array([2**63 + 1, 1], np.uint64)
        cases.add(lambda x, i: [lax.dynamic_slice(x, [start], [1]) for start in i], x, starts)


def test_random_keys_move_as_other_elements_do():
    def moves(keys, i):
        taken = keys[i], keys.at[i].get(mode="fill"), keys[i[0]], keys[::-2]
        return (
            *taken,
            keys.at[i].set(keys[:4]),
            jnp.where(i > 2, keys[:4], keys[2:]),
            keys != keys[0],
        )

    with compared(32) as cases:
        cases.add(moves, jax.random.split(jax.random.key(0), 6), np.array([1, 9, -1, 3], np.int32))
