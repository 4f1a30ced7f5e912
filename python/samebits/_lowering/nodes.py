"""The operations on nodes that the rules share. All of them take any of the real dtypes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._arrays import CORE_DTYPES, DTYPES, DType
from .._core import Node, ops
from .errors import Unsupported

Shape: TypeAlias = Sequence[int]
# A number takes its partner's dtype. It passes through a double, so it must be one.
Term: TypeAlias = Node | float

# The engine's limits on a shape, even that of a view.
MOST_AXES = 8
MOST_ELEMENTS = 2**48


def real_dtype(dtype: Any) -> _core.DType:
    """Ours for one of NumPy's."""
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        raise Unsupported("complex numbers are not supported")
    if dtype not in CORE_DTYPES:
        advice = ". Use float32 or float64" if "float" in dtype.name else ""
        raise Unsupported(f"the dtype {dtype} is not supported{advice}")
    return CORE_DTYPES[dtype]


def dtype_of(node: Node) -> DType:
    """As NumPy's."""
    return DTYPES[node.dtype]


def is_float(x: Node) -> bool:
    return dtype_of(x).kind == "f"


def is_bool(x: Node) -> bool:
    return dtype_of(x).kind == "b"


def width_of(x: Node) -> int:
    """In bits."""
    return 8 * dtype_of(x).itemsize


# Sources


def constant(value: Any, dtype: Any = None) -> Node:
    """A node with its own copy of an array or a number."""
    array = np.asarray(value)
    array = array.astype(array.dtype if dtype is None else dtype, order="C")
    ours = real_dtype(array.dtype)
    if array.ndim == 0 and (array.dtype.kind == "f" or abs(int(array)) <= 2**53):
        return ops.full((), float(array), ours)  # type: ignore[no-any-return]
    node = _core.over_array(array)
    assert node is not None
    return node


def full(shape: Shape, value: Any, dtype: Any) -> Node:
    return broadcast(constant(value, dtype), shape)


def full_like(x: Node, value: Any) -> Node:
    return full(x.shape, value, dtype_of(x))


def positions(count: int, axis: int = 0, rank: int = 1, step: int = 1) -> Node:
    """The first multiples of `step`, as i64, along one of `rank` axes."""
    line = np.arange(count, dtype=np.int64) * step
    return constant(line.reshape([count if each == axis else 1 for each in range(rank)]))


def lowest(x: Node) -> Any:
    """The least value of its dtype."""
    if is_float(x):
        return -math.inf
    return False if is_bool(x) else np.iinfo(dtype_of(x)).min


# Element by element


def apply(name: str, *terms: Term) -> Node:
    return ops.elementwise(name, list(terms))


def convert(x: Node, dtype: Any) -> Node:
    return ops.convert(x, real_dtype(dtype))


def bitcast(x: Node, dtype: Any) -> Node:
    """To a dtype of the same size. Processors differ in the NaN that they make, so all are one."""
    if dtype_of(x) == dtype:
        return x
    if not is_float(x) and np.dtype(dtype).kind != "f":
        return convert(x, dtype)
    result: Node = ops.bitcast(x, real_dtype(dtype))
    return result


def less(a: Term, b: Term) -> Node:
    return convert(apply("less", a, b), bool)


def equal(a: Term, b: Term) -> Node:
    return convert(apply("equal", a, b), bool)


def invert(x: Node) -> Node:
    """Flips every bit of an integer, or the one of a bool."""
    return apply("bit_xor", x, constant(~np.zeros((), dtype_of(x))))


def select(condition: Node, yes: Term, no: Term) -> Node:
    typed = yes if isinstance(yes, Node) else no
    assert isinstance(typed, Node)
    return apply("where", convert(condition, dtype_of(typed)), yes, no)


def mirrored(x: Node) -> Node:
    """Reverses the order of the values, and undoes itself. A NaN stays one."""
    return apply("negate", x) if is_float(x) else invert(x)


def minimum(a: Node, b: Node) -> Node:
    if is_float(a):
        return mirrored(apply("maximum", mirrored(a), mirrored(b)))
    return apply("where", apply("less", a, b), a, b)


def in_total_order(x: Node) -> Node:
    """Integers that rise as the elements do, with -0 below +0 and NaN above all."""
    if not is_float(x):
        return x
    bits = bitcast(x, f"i{dtype_of(x).itemsize}")
    magnitude = constant(np.iinfo(dtype_of(bits)).max, dtype_of(bits))
    return select(less(bits, 0), apply("bit_xor", bits, magnitude), bits)


# Views and moves


def reshape(x: Node, shape: Shape) -> Node:
    result: Node = ops.reshape(x, list(shape))
    return result


def broadcast(x: Node, shape: Shape) -> Node:
    result: Node = ops.broadcast_to(x, list(shape))
    return result


def transpose(x: Node, order: Sequence[int]) -> Node:
    moving = [axis for axis in order if x.shape[axis] != 1]
    if moving == sorted(moving):
        return reshape(x, [x.shape[axis] for axis in order])
    result: Node = ops.transpose(x, list(order))
    return result


def turned(x: Node) -> Node:
    """With its last two axes swapped."""
    rank = len(x.shape)
    return transpose(x, [*range(rank - 2), rank - 1, rank - 2])


def moved(x: Node, places: Sequence[int]) -> Node:
    """Its axes, sorted by their places."""
    return transpose(x, sorted(range(len(places)), key=places.__getitem__))


def placed(x: Node, places: Sequence[int], rank: int) -> Node:
    """Its axes at these places among `rank`. The others have the extent 1."""
    extents = dict(zip(places, x.shape, strict=True))
    return reshape(moved(x, places), [extents.get(axis, 1) for axis in range(rank)])


def grouped(x: Node, groups: Sequence[Sequence[int]]) -> Node:
    """One axis for each group of its axes. An axis of extent 1 need not be in any."""
    sizes = [math.prod(extents(x, group)) for group in groups]
    wide = [[axis for axis in group if x.shape[axis] != 1] for group in groups]
    order = sorted(range(len(groups)), key=wide.__getitem__)
    axes = [axis for i in order for axis in wide[i]]
    if axes == sorted(axes):  # Each group is a run of neighbours, so nothing need be copied.
        return moved(reshape(x, [sizes[i] for i in order]), order)
    axes = [axis for group in wide for axis in group]
    return reshape(transpose(x, other_axes(x, axes) + axes), sizes)


def extents(x: Node, axes: Iterable[int]) -> list[int]:
    return [x.shape[axis] for axis in axes]


def other_axes(x: Node, axes: Sequence[int]) -> list[int]:
    return [axis for axis in range(len(x.shape)) if axis not in axes]


def squeeze(x: Node, axes: Sequence[int]) -> Node:
    return reshape(x, extents(x, other_axes(x, axes)))


def with_extent(shape: Shape, axis: int, extent: int) -> list[int]:
    return [*shape[:axis], extent, *shape[axis + 1 :]]


def cut(x: Node, axis: int, start: int, stop: int, step: int = 1) -> Node:
    result: Node = ops.get(x, [ops.Slice(None, None, 1)] * axis + [ops.Slice(start, stop, step)])
    return result


def concatenate(parts: Sequence[Node], axis: int) -> Node:
    kept = [part for part in parts if part.shape[axis] > 0] or [parts[0]]
    result: Node = kept[0] if len(kept) == 1 else ops.concatenate(kept, axis)
    return result


def take(x: Node, indices: Node, axis: int, fill: Any = 0) -> Node:
    """NumPy's take_along_axis, for i64 indices from 0 up. One beyond the end gives `fill`."""
    if len(indices.shape) == 1:
        indices = placed(indices, [axis], len(x.shape))
    shape = with_extent(x.shape, axis, indices.shape[axis])
    if 0 in x.shape or 0 in shape:
        return full(shape, fill, dtype_of(x))
    if is_float(x) or abs(int(fill)) <= 2**53 or fill == lowest(x):
        return ops.gather(x, indices, axis, float(fill))
    taken = ops.gather(x, indices, axis, 0.0)
    return select(less(indices, x.shape[axis]), taken, constant(fill, dtype_of(x)))


def scatter(name: str, x: Node, indices: Node, terms: Node, axis: int) -> Node:
    """Applies each term at its index along `axis`, in order. One beyond the end is dropped."""
    if 0 in x.shape or 0 in terms.shape:
        return x
    return ops.scatter_into(name, x, indices, terms, axis)
