"""Resizing with antialiasing, whose filters widen when an image shrinks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from ..._lowering.nodes import Shape, constant
from .._symbols import Symbol, numpy_dtype, symbol
from .._table import rule


def _triangle(x: Any) -> Any:
    return np.maximum(1 - x, 0)


def _cubic(x: Any) -> Any:
    """Keys's filter, with a = -1/2."""
    near, far = (1.5 * x - 2.5) * x * x + 1, ((x - 5) * x + 8) * x * -0.5 + 2
    return np.where(x < 1, near, np.where(x < 2, far, 0))


def _weights(
    profile: Callable[[Any], Any], extent: int, count: int, aligns: bool, factor: float | None
) -> Any:
    """By source and result. NumPy does only single operations here, which IEEE 754 defines."""
    step = 1 / factor if factor else extent / count
    if aligns:
        step = (extent - 1) / (count - 1) if count > 1 else 0
    distances = np.subtract.outer(np.arange(extent) + 0.5, step * (np.arange(count) + 0.5))
    return profile(np.abs(distances) / max(step, 1))


def _resize(
    profile: Callable[[Any], Any], x: Symbol, size: Shape, aligns: bool, *factors: Any
) -> Any:
    image = x if x.is_floating_point() else x.float()
    for count, factor in zip(size, [*factors, None, None], strict=False):
        table = _weights(profile, image.shape[-2], count, aligns, factor)
        weights = symbol(constant(table, numpy_dtype(image.dtype)))
        image = image.mT @ (weights / weights.sum(0))
    return image if x.is_floating_point() else image.round().clamp(0, 255).to(torch.uint8)


rule("_upsample_bilinear2d_aa")(partial(_resize, _triangle))
rule("_upsample_bicubic2d_aa")(partial(_resize, _cubic))
