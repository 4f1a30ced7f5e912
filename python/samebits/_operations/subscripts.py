"""NumPy's subscripts, checked and spelled out."""

from typing import Any, NamedTuple

import numpy as np

from .._arrays import BOOL, F64, I64
from .._checks import misses
from .._tensor import EXACT, ArrayLike, Tensor, as_tensor
from .elementwise import round, where
from .shapes import astype


class Subscripts(NamedTuple):
    # One for each axis, old or new: None, a number, a slice, a tensor of positions, or a bool,
    # which is a new axis from which positions pick the one element or none.
    items: list[Any]
    are_adjacent: bool  # Whether nothing was written between those that pick positions.

    @property
    def are_basic(self) -> bool:
        return not any(isinstance(item, (Tensor, bool)) for item in self.items)


def positions_of(given: ArrayLike) -> Tensor:
    """Arithmetic on tensors gives floats, so a tensor of whole floats will do."""
    tensor = as_tensor(given)
    if tensor.dtype.kind in "iu":
        if not misses([tensor]):
            return tensor
        tensor = astype(tensor, F64)  # In a narrow dtype, what stands for a miss may be in range.
    if tensor.dtype.kind == "f" and tensor._traced:
        return astype(where(tensor == round(tensor), tensor, np.inf), I64)
    if tensor.dtype.kind == "f" and (isinstance(given, Tensor) or tensor.size == 0):
        values = np.asarray(tensor)
        if np.all((values == np.floor(values)) & (np.abs(values) < EXACT)):
            return as_tensor(values.astype(I64))
    raise IndexError(f"indices must be whole numbers, but these are {tensor.dtype}")


def picks(item: Any) -> bool:
    """Beside an array of positions, a number is one too."""
    return item is not None and item is not Ellipsis and not isinstance(item, slice)


def spelled_out(subscripts: Any, shape: tuple[int, ...]) -> Subscripts:
    items: list[Any] = []
    masks: dict[int, int] = {}
    for item in subscripts if isinstance(subscripts, tuple) else [subscripts]:
        if not picks(item) or isinstance(item, (int, np.integer)):
            items.append(item)
        elif (mask := as_tensor(item)).dtype != BOOL:
            items.append(positions_of(item))
        elif mask._traced:
            raise IndexError("a traced mask would give a shape that is not known. Use `where`.")
        elif mask.ndim == 0:
            items.append(bool(mask))
        else:
            for extent, line in zip(mask.shape, np.nonzero(mask), strict=True):
                items.append(as_tensor(line))
                masks[id(items[-1])] = extent
    places = [place for place, item in enumerate(items) if picks(item)]
    gaps = [place for place, item in enumerate(items) if item is Ellipsis]
    missing = len(shape) - sum(map(_takes_axis, items)) + len(gaps)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"there are too many subscripts for the shape {shape}")
    gap = gaps[0] if gaps else len(items)
    items[gap : gap + 1] = [slice(None)] * missing
    for axis, item in enumerate(filter(_takes_axis, items)):
        _check(item, masks.get(id(item), shape[axis]), axis, shape[axis])
    return Subscripts(items, not places or places[-1] - places[0] < len(places))


def _takes_axis(item: Any) -> bool:
    return item is not None and not isinstance(item, bool)


def _check(item: Any, mask_extent: int, axis: int, extent: int) -> None:
    if mask_extent != extent:
        raise IndexError(f"the mask has {mask_extent} elements along axis {axis} of {extent}")
    if isinstance(item, slice) or (isinstance(item, Tensor) and (item._traced or item.size == 0)):
        return
    for end in (
        (np.min(item.__array__()), np.max(item.__array__())) if isinstance(item, Tensor) else [item]
    ):
        if not -extent <= end < extent:
            raise IndexError(f"the index {end} is outside axis {axis}, which has {extent}")
