"""A pytree, as the leaves that are traced and a hashable layout with all the rest."""

import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import numpy as np

from .._compile import spelled
from .._core import Error
from .._tensor import Tensor

_NUMBERS = (bool, int, float, complex)
_ARRAYS = (jax.Array, np.ndarray, np.generic)
# Those that have been met, since isinstance is slow for JAX's.
_ARRAY_TYPES: set[type] = {np.ndarray}


class Static:
    """A leaf that is part of the program, whatever it holds."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self._spelling = spelled(value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and bool(self._spelling == other._spelling)

    def __hash__(self) -> int:
        try:
            return hash(self._spelling)
        except TypeError:
            raise Error(
                f"an argument of the type {type(self.value).__name__} is static, so it must be "
                "hashable. Pass arrays as ordinary arguments, and use tuples in place of lists."
            ) from None


class Layout(NamedTuple):
    structure: Any
    statics: tuple[Static | None, ...]  # One for each leaf, or none if all are traced.
    keeps_numbers: bool

    def fill(self, traced: Iterable[Any]) -> Any:
        if self.statics:
            rest = iter(traced)
            traced = [next(rest) if static is None else static.value for static in self.statics]
        return self.structure.unflatten(traced)


def is_array(leaf: Any) -> bool:
    return isinstance(leaf, _ARRAYS)


def is_filtered(tree: Any, leaves: list[Any]) -> bool:
    """Whether it is one for `equinox.filter_jit`, which traces arrays alone.

    It is if `jax.jit` would refuse a leaf, such as a function, or if a module holds one of Python's
    numbers, such as a width or a flag.
    """
    kinds = set(map(type, leaves))
    if not all(
        issubclass(kind, (*_NUMBERS, Static)) or hasattr(kind, "__array__") for kind in kinds
    ):
        return True
    if kinds.isdisjoint(_NUMBERS) or (equinox := sys.modules.get("equinox")) is None:
        return False
    parts = jax.tree.leaves(tree, is_leaf=lambda part: isinstance(part, equinox.Module))
    modules = [part for part in parts if isinstance(part, equinox.Module)]
    return any(type(leaf) in _NUMBERS for leaf in jax.tree.leaves(modules))


def split(tree: Any, keeps_numbers: bool) -> tuple[Layout, list[Any]]:
    """Python's numbers are traced, unless they are to be kept or the tree is filtered."""
    leaves, structure = jax.tree_util.tree_flatten(tree)
    if _ARRAY_TYPES.issuperset(map(type, leaves)):
        return Layout(structure, (), keeps_numbers), leaves
    keeps_numbers = keeps_numbers or is_filtered(tree, leaves)
    statics: list[Static | None] = []
    traced = []
    for leaf in leaves:
        if type(leaf) in _ARRAY_TYPES:
            pass
        elif is_array(leaf):
            _ARRAY_TYPES.add(type(leaf))
        elif isinstance(leaf, jax.Ref):
            raise Error("an argument is a mutable array, which must be made inside the function")
        elif type(leaf) is Tensor and leaf._traced:
            raise Error(
                "a function of samebits.jax.jit is called under one of samebits' own transforms. "
                "Use JAX's inside it, as in samebits.jax.jit(jax.grad(f))."
            )
        elif hasattr(type(leaf), "__array__"):
            leaf = np.asarray(leaf)
        elif keeps_numbers or isinstance(leaf, Static):
            statics.append(leaf if isinstance(leaf, Static) else Static(leaf))
            continue
        statics.append(None)
        traced.append(leaf)
    return Layout(structure, tuple(statics) if any(statics) else (), keeps_numbers), traced


def signature(leaf: Any) -> Any:
    """All that a trace knows of a traced leaf."""
    aval = getattr(leaf, "aval", None) or jax.typeof(leaf)  # The first is quicker.
    return aval.shape, aval.dtype, aval.weak_type
