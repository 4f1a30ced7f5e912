"""The patches of images that a kernel meets, as the columns of a matrix, a block at a time."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core import Node, ops
from ..._lowering.moves import pad
from ..._lowering.nodes import Shape, cut, reshape, transpose
from .._symbols import dense_strides
from .blocks import even_part, largest_divisor, windows, zeros

_BLOCK_ELEMENTS = 2**17  # They then stay in the second-level cache.
_LEAST_BLOCK_COLUMNS = 256  # Enough to pay for reading the kernel.


@dataclass(frozen=True)
class Axis:
    """How a kernel slides along one axis of an image."""

    taps: int
    stride: int
    dilation: int
    before: int  # The padding. A negative one cuts.
    places: int  # Of the kernel.

    def reach(self, places: int) -> int:
        return (places - 1) * self.stride + (self.taps - 1) * self.dilation + 1


class Patches:
    """A block is some whole images, or one image's patches for a band of its first axis."""

    def __init__(self, x: Node, axes: list[Axis], is_blocked: bool = True) -> None:
        self._axes = axes
        self._images, channels = x.shape[:2]
        self.grid = [axis.places for axis in axes]
        self.terms = channels * math.prod(axis.taps for axis in axes)
        columns = max(_LEAST_BLOCK_COLUMNS, _BLOCK_ELEMENTS // self.terms)
        self._band = self.grid[0]
        if is_blocked:
            self._band = _band_length(self.grid[0], columns // math.prod(self.grid[1:]))
        self._bands = math.ceil(self.grid[0] / self._band)
        # A window has an axis for the images only if the engine's limit on axes leaves room.
        most = columns // math.prod(self.grid) if len(axes) < 3 else 1
        self._group = largest_divisor(self._images, most)
        covered = [self._bands * self._band, *self.grid[1:]]
        widths = [
            (axis.before, max(0, axis.reach(places) - axis.before - extent), 0)
            for axis, places, extent in zip(axes, covered, x.shape[2:], strict=True)
        ]
        self._padded = pad(x, zeros([], x), [(0, 0, 0)] * 2 + widths)
        self._image_step, self._channel_step, *steps = dense_strides(self._padded.shape)
        self._tap_steps = [axis.dilation * step for axis, step in zip(axes, steps, strict=True)]
        self._place_steps = [axis.stride * step for axis, step in zip(axes, steps, strict=True)]

    def starts(self) -> Any:
        """A table with a row for each block."""
        images = np.arange(0, self._images, self._group) * self._image_step
        bands = np.arange(self._bands) * self._band * self._place_steps[0]
        return np.add.outer(images, bands).ravel()

    def columns(self, start: Node) -> Node:
        """The rows go by channel and then by tap, as a kernel's elements do."""
        taps = [axis.taps for axis in self._axes]
        shape = [self._padded.shape[1], *taps, self._group, self._band, *self.grid[1:]]
        strides = [self._channel_step, *self._tap_steps, self._image_step, *self._place_steps]
        return reshape(windows(self._padded, start, shape, strides), [self.terms, -1])

    def at_tap(self, tap: Shape) -> Node:
        """What that tap meets everywhere, with the axes (image, channel, 1, *grid)."""
        start = sum(index * step for index, step in zip(tap, self._tap_steps, strict=True))
        strides = [self._image_step, self._channel_step, 0, *self._place_steps]
        return ops.strided(self._padded, [*self._padded.shape[:2], 1, *self.grid], strides, start)

    def by_image(self, block: Node) -> Node:
        """A block's results, from the axes (channel, column) to (image, channel, place)."""
        return transpose(reshape(block, [block.shape[0], self._group, -1]), [1, 0, 2])

    def joined(self, stacked: Node) -> Node:
        """The images that all the blocks' results make."""
        channels = stacked.shape[2]
        bands = reshape(stacked, [self._images, self._bands, channels, -1])
        whole = [self._images, channels, -1, *self.grid[1:]]
        return cut(reshape(transpose(bands, [0, 2, 1, 3]), whole), 2, 0, self.grid[0])

    def split(self, images: Node) -> Node:
        """Such images as the blocks' matrices, each with the axes (channel, column)."""
        channels, extra = images.shape[1], self._bands * self._band - self.grid[0]
        images = pad(images, zeros([], images), [(0, 0, 0), (0, 0, 0), (0, extra, 0)])
        apart = [self._images // self._group, self._group, channels, self._bands, -1]
        blocks = transpose(reshape(images, apart), [0, 3, 2, 1, 4])
        return reshape(blocks, [apart[0] * self._bands, channels, -1])


def _band_length(extent: int, most: int) -> int:
    """One that leaves no rest is better, unless it is much shorter."""
    exact = largest_divisor(extent, most)
    return exact if 2 * exact > most else even_part(extent, most)
