"""Shapes and axes, as the extension takes them."""

from operator import index
from typing import Any

from .._tensor import Axes, Shape


def whole_numbers(given: Shape) -> tuple[int, ...]:
    """From one or several."""
    try:
        return (index(given),)  # type: ignore[arg-type]
    except TypeError:
        if not hasattr(given, "__iter__"):
            raise
        return tuple(map(index, given))


def axes_of(axis: Axes) -> Any:
    """An empty tuple stands for all."""
    return () if axis is None else list(whole_numbers(axis))
