"""Getting and setting elements, as NumPy does."""

import math
from operator import index
from typing import Any

import numpy as np

from .. import _core
from .._arrays import BOOL, CORE_DTYPES, F64, I64, named_dtype
from .._core import Error, ops
from .._tensor import ArrayLike, Tensor, as_tensor, node_in, rearrange, result
from .elementwise import where
from .shapes import along, astype, broadcast_to, concatenate, reshape, transpose
from .subscripts import Subscripts, picks, positions_of, spelled_out


def take(x: ArrayLike, indices: ArrayLike, axis: int | None = None) -> Tensor:
    """Entries along an axis, or by default flattened.

    A traced index that is out of range, or not whole, gives NaN. Integers and bools have none, so
    for them it is an IndexError, unless they have become floats by the end of the function.
    """
    tensor, own = along(x, axis)
    positions = positions_of(indices)
    node = ops.take(tensor._node, positions._node, own)
    return result(node, [tensor, positions], tensor.dtype == BOOL)


def one_hot(x: ArrayLike, num_classes: int, dtype: Any = None) -> Tensor:
    """Adds a last axis of indicators. A number that is not a class gives only zeros."""
    tensor = as_tensor(x)
    node = ops.one_hot(tensor._node, index(num_classes), CORE_DTYPES[named_dtype(dtype)])
    return astype(result(node, [tensor]), named_dtype(dtype))


def _basic(item: Any) -> Any:
    if not isinstance(item, slice):
        return index(item)
    start, stop, step = (
        None if limit is None else max(-(2**62), min(index(limit), 2**62))
        for limit in (item.start, item.stop, item.step)
    )
    return ops.Slice(start, stop, 1 if step is None else step)


def _get_basic(x: Tensor, items: list[Any]) -> Tensor:
    def pick(node: Any) -> Any:
        node = ops.get(node, [_basic(item) for item in items if item is not None])
        kept = [item for item in items if not picks(item)]
        for axis in (axis for axis, item in enumerate(kept) if item is None):
            node = ops.expand_dims(node, axis)
        return node

    return rearrange(pick, x)


def _joined(lines: list[Any], extents: list[int]) -> Tensor:
    """Positions along several axes as row-major ones, with NaN for any that is out of range."""
    positions = [astype(line, F64) for line in lines]
    shapes = [position.shape for position in positions]
    try:
        np.broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"indices of the shapes {shapes} do not broadcast together") from None
    flat: Any = 0
    for position, extent in zip(positions, extents, strict=True):
        inside = (position >= -extent) & (position < extent)
        flat = flat * extent + where(
            inside, where(position < 0, position + extent, position), math.nan
        )
    return flat  # type: ignore[no-any-return]


def _get(x: Tensor, subscripts: Subscripts) -> Tensor:
    items = subscripts.items
    if subscripts.are_basic:
        return _get_basic(x, items)
    # Arrays of positions, and numbers beside them, become one array of positions in their axes.
    axes = [axis for axis, item in enumerate(items) if picks(item)]
    lines = [np.zeros(int(item), I64) if type(item) is bool else item for item in items]
    x = _get_basic(
        x, [None if type(item) is bool else slice(None) if picks(item) else item for item in items]
    )
    if len(axes) == 1:
        return take(x, lines[axes[0]], axes[0])
    flat = _joined([lines[axis] for axis in axes], [x.shape[axis] for axis in axes])
    others = [axis for axis in range(x.ndim) if axis not in axes]
    place = axes[0] if subscripts.are_adjacent else 0
    extents = [x.shape[axis] for axis in others]
    extents.insert(place, math.prod(x.shape[axis] for axis in axes))
    return take(
        reshape(transpose(x, [*others[:place], *axes, *others[place:]]), extents), flat, place
    )


def get(x: Tensor, subscripts: Any) -> Tensor:
    return _get(x, spelled_out(subscripts, x.shape))


def _filling(value: Tensor, shape: tuple[int, ...]) -> Tensor:
    """As in NumPy, a value may have more axes than its place, if those have the extent 1."""
    extra = max(value.ndim - len(shape), 0)
    if set(value.shape[:extra]) == {1}:
        value = reshape(value, value.shape[extra:])
    pairs = zip(reversed(value.shape), reversed(shape), strict=False)
    if value.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise Error(f"set: a value of the shape {value.shape} cannot fill the shape {shape}")
    return broadcast_to(value, shape)


def _last_writers(targets: Tensor, size: int, may_repeat: bool) -> Tensor:
    """For each of `size` places, the number from 1 of the last target that names it, or 0."""
    numbers = np.arange(1.0, targets.size + 1)
    if not targets._traced:
        writers = np.zeros(size)
        np.maximum.at(writers, np.asarray(targets).astype(I64), numbers)
        return as_tensor(writers)
    places = positions_of(targets)

    def totals(terms: Tensor) -> Tensor:
        return result(_core.scatter(terms._node, places._node, 0, size), [terms, places])

    # Bit by bit from the highest, a target gives way to a rival whose number has that bit.
    is_in = as_tensor(np.ones(targets.size))
    for bit in reversed(range(targets.size.bit_length() if may_repeat else 0)):
        has_bit = numbers.astype(I64) >> bit & 1
        is_in = is_in * ((has_bit > 0) | (take(totals(is_in * has_bit), places) == 0))
    return totals(is_in * numbers)


def _set_basic(x: Tensor, items: list[Any], value: Tensor) -> Tensor:
    like = np.broadcast_to(False, x.shape)
    old = [item for item in items if item is not None]
    subscripts = list(map(_basic, old))
    value = reshape(_filling(value, like[tuple(items)].shape), like[tuple(old)].shape)
    dtype = F64 if x.dtype == BOOL else x.dtype
    node = ops.set(node_in(x, dtype), subscripts, node_in(value, dtype))
    return result(node, [x, value], x.dtype == BOOL)


def _set_by_sources(x: Tensor, value: Tensor, writers: Tensor) -> Tensor:
    sources = where(writers == 0, np.arange(float(x.size)), writers + (x.size - 1))
    return reshape(take(concatenate([x, value], axis=None), sources), x.shape)


def _set_by_traced_mask(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    if mask.shape != x.shape[: mask.ndim]:
        raise IndexError(f"a mask of the shape {mask.shape} does not fit the shape {x.shape}")
    value = _filling(value, x.shape[mask.ndim :])
    numbers = np.arange(1.0, value.size + 1)
    return _set_by_sources(x, value, reshape(reshape(mask, (mask.size, 1)) * numbers, x.size))


class At:
    """A tensor, and then a part of it."""

    def __init__(self, tensor: Tensor, subscripts: Any = ()) -> None:
        self._tensor, self._subscripts = tensor, subscripts

    def __getitem__(self, subscripts: Any) -> "At":
        return At(self._tensor, subscripts)

    def set(self, value: ArrayLike) -> Tensor:
        """A tensor like this one, but with `value` there. Of repeated positions, the last wins.

        If a traced position is out of range, every element is what `take` would give for it.
        """
        x, given = as_tensor(self._tensor), self._subscripts
        new = astype(value, x.dtype)
        new._weak = x._weak
        if isinstance(given, Tensor) and given._traced and given.dtype == BOOL:
            return _set_by_traced_mask(x, given, new)
        subscripts = spelled_out(given, x.shape)
        if subscripts.are_basic:
            return _set_basic(x, subscripts.items, new)
        targets = _get(as_tensor(np.arange(float(x.size)).reshape(x.shape)), subscripts)
        may_repeat = any(isinstance(item, Tensor) and item.size > 1 for item in subscripts.items)
        writers = _last_writers(reshape(targets, targets.size), x.size, may_repeat)
        return _set_by_sources(x, _filling(new, targets.shape), writers + (targets * 0).sum())
