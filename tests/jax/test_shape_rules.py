"""Operations that move elements, against JAX, over random attributes."""

from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import lax

from agreement import compared, in_both_modes


def draw(cases, least_rank=0):
    return cases.whole(cases.shape(cases.between(least_rank, 4)), cases.dtype(), most=100)


@in_both_modes
def test_views(bits):
    with compared(bits) as cases:
        for _ in range(8):
            x = draw(cases)
            order = cases.order(x.ndim)
            cases.add_transformed(partial(lax.transpose, permutation=order), x)
            sizes = cases.rng.permutation(x.shape).astype(int).tolist()
            cases.add_transformed(partial(lax.reshape, new_sizes=sizes, dimensions=order), x)
            cases.add_transformed(partial(lax.rev, dimensions=cases.subset(x.ndim)), x)
            cases.add(jnp.squeeze, x)
            cases.add(partial(jnp.tile, reps=cases.shape(x.ndim, 3)), x)

            shape = cases.shape(x.ndim + cases.between(0, 2))
            places = sorted(cases.subset(len(shape), x.ndim))
            for place, extent in zip(places, x.shape, strict=True):
                shape[place] = shape[place] if extent == 1 else extent
            spread = partial(lax.broadcast_in_dim, shape=shape, broadcast_dimensions=places)
            cases.add_transformed(spread, x)
            if shape:
                axis = cases.between(0, len(shape) - 1)
                cases.add(partial(lax.broadcasted_iota, cases.pick(cases.numbers), shape, axis))


@in_both_modes
def test_joining_and_splitting(bits):
    with compared(bits) as cases:
        for _ in range(8):
            x = draw(cases, 1)
            axis = cases.between(0, x.ndim - 1)
            split = partial(jnp.split, axis=axis)
            edges = sorted(cases.between(0, x.shape[axis], 3))
            cases.add_transformed(partial(split, indices_or_sections=edges), x)
            parts = np.split(x, edges, axis)[::-1]
            cases.add_transformed(lambda *parts, axis=axis: lax.concatenate(parts, axis), *parts)
            cases.add_transformed(lambda *parts, axis=axis: jnp.stack(parts, axis), x, np.flip(x))
            cases.add(partial(jnp.unstack, axis=axis), x)


@in_both_modes
def test_slices_and_padding(bits):
    with compared(bits) as cases:
        for turn in range(35):
            shape = cases.shape(cases.between(1, 3), 7)
            x = cases.whole(shape if turn < 20 else [*shape, 17], cases.dtype(), most=100)
            starts = cases.between(0, np.array(x.shape) // 2)
            stops = cases.between(np.array(x.shape) // 2, x.shape)
            steps = cases.between(1, 3, x.ndim) if cases.chance(0.7) else None
            cut = partial(lax.slice, start_indices=starts, limit_indices=stops, strides=steps)
            cases.add_transformed(cut, x)

            widths = []
            for extent in x.shape:
                between, before = cases.between(0, 2), cases.between(-3, 3)
                spread = max(0, extent + (extent - 1) * between)
                widths.append((before, max(cases.between(-3, 3), -spread - before), between))
            value = cases.whole([], x.dtype)
            cases.add_transformed(partial(lax.pad, padding_config=widths), x, value)
