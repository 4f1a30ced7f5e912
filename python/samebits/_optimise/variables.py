"""The caller's variables, which may be nested, as the optimiser's one vector."""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from .._arrays import F32, F64, Array, to_floats, to_numpy
from .._core import Error
from .._tree import flatten, unflatten


def _is_nested(x: Any) -> bool:
    """Lists of numbers are an array, as they are to SciPy."""
    if isinstance(x, dict) or hasattr(x, "_fields"):
        return True
    return isinstance(x, (list, tuple)) and any(
        _is_nested(item) or isinstance(item, np.ndarray) or getattr(item, "ndim", 0) for item in x
    )


class Variables:
    def __init__(self, x0: Any) -> None:
        leaves, self._structure = flatten(x0 if _is_nested(x0) else np.atleast_1d(to_numpy(x0)))
        arrays = [to_numpy(leaf) for leaf in leaves]
        floats = {
            a.dtype for a, leaf in zip(arrays, leaves, strict=True) if type(leaf) is not float
        }
        self.dtype = F32 if floats == {F32} else F64
        self._shapes = [array.shape for array in arrays]
        self._starts = [0, *accumulate(map(math.prod, self._shapes))]
        self.size = self._starts[-1]

    def join(self, x: Any, name: str, dtype: Any = None) -> Array:
        """From something nested as the variables are, or from a vector."""
        dtype = dtype or self.dtype
        if self._structure is None or not isinstance(x, (list, tuple, dict)):
            vector = to_floats(x, name, dtype).reshape(-1)
            if vector.size != self.size:
                raise Error(
                    f"{name} has {vector.size} elements, but there are {self.size} variables"
                )
            return vector
        parts = [to_floats(leaf, name, dtype) for leaf in flatten(x)[0]]
        if [part.shape for part in parts] != self._shapes:
            raise Error(f"{name} must be nested as x0 is, with the shapes {self._shapes}")
        return np.concatenate([np.empty(0, dtype), *(part.reshape(-1) for part in parts)])

    def split(self, vector: Any) -> Any:
        """Of an array or a tensor."""
        if self._structure is None:
            return vector.reshape(self._shapes[0])
        places = zip(self._starts, self._starts[1:], self._shapes, strict=False)
        return unflatten(self._structure, [vector[a:b].reshape(shape) for a, b, shape in places])

    def each(self, given: Any, name: str) -> Array:
        """One number for each variable, from that or from one for all."""
        if not isinstance(given, (list, tuple, dict)) and np.size(given) == 1:
            return np.full(self.size, to_floats(given, name).item())
        return self.join(given, name, F64)

    def limits(self, bounds: Any) -> tuple[Array, Array]:
        """From SciPy's `Bounds`, or a pair for each variable, in which None is no limit."""
        if bounds is None:
            return np.empty(0), np.empty(0)
        if hasattr(bounds, "lb"):
            return self.each(bounds.lb, "the lower bound"), self.each(bounds.ub, "the upper bound")
        pairs = np.asarray(bounds)
        if pairs.shape not in ((self.size, 2), (1, 2)):
            raise Error(f"bounds must have a (lower, upper) pair for each of {self.size} variables")
        if pairs.dtype.kind == "O":
            pairs = np.where(pairs == None, [-math.inf, math.inf], pairs)  # noqa: E711
        lower, upper = to_floats(pairs, "bounds").T
        return self.each(lower, "bounds"), self.each(upper, "bounds")
