"""NumPy's subscripts."""

import math
from operator import index
from typing import Any

import numpy as np

from .._arrays import BOOL, CORE_DTYPES, F64, I64, named_dtype
from .._core import Error, ops
from .._tensor import ArrayLike, Tensor, as_tensor, node_in, rearrange, result
from .elementwise import where
from .shapes import along, astype, reshape, transpose


def _positions(given: ArrayLike) -> Tensor:
    """Arithmetic on tensors gives floats, so a tensor of whole floats will do."""
    tensor = as_tensor(given)
    if tensor.dtype.kind == "i":
        return tensor
    if tensor.dtype.kind == "f" and (isinstance(given, Tensor) or tensor.size == 0):
        if tensor._traced:
            return astype(tensor, I64)
        values = np.asarray(tensor)
        if np.all((values == np.floor(values)) & (np.abs(values) < 2**53)):
            return as_tensor(values.astype(I64))
    raise IndexError(f"indices must be whole numbers, but these are {tensor.dtype}")


def take(x: ArrayLike, indices: ArrayLike, axis: int | None = None) -> Tensor:
    """Entries along an axis, or by default flattened. A traced index out of range gives NaN."""
    tensor, own = along(x, axis)
    positions = _positions(indices)
    node = ops.take(tensor._node, positions._node, own)
    return result(node, [tensor, positions], tensor.dtype == BOOL)


def one_hot(x: ArrayLike, num_classes: int, dtype: Any = None) -> Tensor:
    """Adds a last axis of indicators. A number that is not a class gives only zeros."""
    tensor = as_tensor(x)
    node = ops.one_hot(tensor._node, index(num_classes), CORE_DTYPES[named_dtype(dtype)])
    return astype(result(node, [tensor]), named_dtype(dtype))


def _is_basic(item: Any) -> bool:
    return isinstance(item, (slice, int, np.integer)) and not isinstance(item, bool)


def _spelled_out(subscripts: Any, shape: tuple[int, ...]) -> list[Any]:
    """None, a number, a slice or a tensor of positions for each axis, old or new."""
    items: list[Any] = []
    masks: dict[int, tuple[int, ...]] = {}
    for item in subscripts if isinstance(subscripts, tuple) else [subscripts]:
        if item is None or item is Ellipsis or _is_basic(item):
            items.append(item)
        elif (mask := as_tensor(item)).dtype != BOOL:
            items.append(_positions(item))
        elif mask._traced or mask.ndim == 0:
            raise IndexError("a mask must have axes and values. For a traced one, use `where`.")
        else:
            for extent, line in zip(mask.shape, np.nonzero(mask), strict=True):
                items.append(as_tensor(line))
                masks[id(items[-1])] = (extent,)
    gaps = [place for place, item in enumerate(items) if item is Ellipsis]
    missing = len(shape) - sum(item is not None for item in items) + len(gaps)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"there are too many subscripts for the shape {shape}")
    gap = gaps[0] if gaps else len(items)
    items[gap : gap + 1] = [slice(None)] * missing
    for axis, item in enumerate(item for item in items if item is not None):
        _check(item, masks.get(id(item)), axis, shape[axis])
    return items


def _check(item: Any, mask_shape: tuple[int, ...] | None, axis: int, extent: int) -> None:
    if mask_shape is not None and mask_shape != (extent,):
        raise IndexError(f"the mask has {mask_shape[0]} elements along axis {axis} of {extent}")
    if isinstance(item, slice) or (isinstance(item, Tensor) and (item._traced or item.size == 0)):
        return
    for end in (
        (np.min(item.__array__()), np.max(item.__array__())) if isinstance(item, Tensor) else [item]
    ):
        if not -extent <= end < extent:
            raise IndexError(f"the index {end} is outside axis {axis}, which has {extent}")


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
        kept = [item for item in items if item is None or isinstance(item, slice)]
        for axis in (axis for axis, item in enumerate(kept) if item is None):
            node = ops.expand_dims(node, axis)
        return node

    return rearrange(pick, x)


def get(x: Tensor, subscripts: Any) -> Tensor:
    items = _spelled_out(subscripts, x.shape)
    if not any(isinstance(item, Tensor) for item in items):
        return _get_basic(x, items)
    # Arrays of positions, and numbers beside them, become one array of positions in their axes.
    axes = [i for i, item in enumerate(items) if item is not None and not isinstance(item, slice)]
    x = _get_basic(x, [slice(None) if i in axes else item for i, item in enumerate(items)])
    if len(axes) == 1:
        return take(x, items[axes[0]], axes[0])
    flat: Any = 0
    for axis in axes:
        position, extent = astype(items[axis], F64), x.shape[axis]
        inside = (position >= -extent) & (position < extent)
        flat = flat * extent + where(
            inside, where(position < 0, position + extent, position), math.inf
        )
    others = [axis for axis in range(x.ndim) if axis not in axes]
    place = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    extents = [x.shape[axis] for axis in others]
    extents.insert(place, math.prod(x.shape[axis] for axis in axes))
    return take(
        reshape(transpose(x, [*others[:place], *axes, *others[place:]]), extents), flat, place
    )


class At:
    """A tensor, and then a part of it that numbers and slices pick."""

    def __init__(self, tensor: Tensor, subscripts: Any = ()) -> None:
        self._tensor, self._subscripts = tensor, subscripts

    def __getitem__(self, subscripts: Any) -> "At":
        return At(self._tensor, subscripts)

    def set(self, value: ArrayLike) -> Tensor:
        """A tensor like this one, but with `value` there."""
        x, new = as_tensor(self._tensor), as_tensor(value)
        items = _spelled_out(self._subscripts, x.shape)
        if not all(map(_is_basic, items)):
            raise Error("at takes numbers and slices. For a mask, use `where`.")
        dtype = F64 if x.dtype == BOOL else x.dtype
        new = astype(new, BOOL) if x.dtype == BOOL else new
        node = ops.set(node_in(x, dtype), list(map(_basic, items)), node_in(new, dtype))
        return result(node, [x, new], x.dtype == BOOL)
