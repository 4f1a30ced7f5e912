"""Nested lists, tuples and dicts, as JAX has them: None is empty, and dicts go by sorted keys."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

# None for a leaf. Otherwise a type, a dict's keys, and the children's structures. It is hashable.
Structure: TypeAlias = "tuple[type, tuple[Any, ...], tuple[Structure, ...]] | None"


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, _walk(tree, leaves)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return _build(structure, iter(leaves))


def _walk(tree: Any, leaves: list[Any]) -> Structure:
    if isinstance(tree, (list, tuple)):
        return type(tree), (), tuple([_walk(child, leaves) for child in tree])
    if isinstance(tree, dict):
        keys = tuple(sorted(tree))
        return dict, keys, tuple([_walk(tree[key], leaves) for key in keys])
    if tree is None:
        return type(None), (), ()
    leaves.append(tree)
    return None


def _build(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, structures = structure
    children = [_build(child, leaves) for child in structures]
    if kind is dict:
        return dict(zip(keys, children, strict=True))
    return kind(*children) if hasattr(kind, "_fields") or not children else kind(children)
