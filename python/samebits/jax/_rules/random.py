"""JAX's random integers, from Threefry-2x32 (Salmon and others, 2011).

A key is one u64, whose low half is the first of JAX's two words.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from ..._core import Node
from ..._lowering.nodes import (
    apply,
    broadcast,
    concatenate,
    constant,
    convert,
    cut,
    full,
    placed,
    reshape,
    width_of,
)
from .._internals import generator_of
from .._table import Equation, Unsupported, call, core_dtype, rule, traced

_WORD, _PAIR = np.dtype(np.uint32), np.dtype(np.uint64)


def _threefry(keys: Node, counters: Node) -> Node:
    return apply("threefry", keys, counters)


def _halves(pair: Node) -> list[Node]:
    return [convert(pair, _WORD), convert(apply("shift_right", pair, 32), _WORD)]


def _joined(low: Node, high: Node) -> Node:
    return apply("bit_or", convert(low, _PAIR), apply("shift_left", convert(high, _PAIR), 32))


def _counters(shape: Sequence[int]) -> Node:
    """Each element's row-major place, as the second word of a pair."""
    if math.prod(shape) > 2**32:
        raise Unsupported("one key gives at most 2**32 numbers at a time")
    total = full(shape, 0, _PAIR)
    for axis, extent in enumerate(shape):
        steps = np.arange(extent, dtype=_PAIR) * np.uint64(math.prod(shape[axis + 1 :]))
        total = apply("add", total, placed(constant(steps << np.uint64(32)), [axis], len(shape)))
    return total


def _draws(keys: Node, shape: Sequence[int]) -> Node:
    """A pair of words for each key and each place in the shape."""
    return _threefry(reshape(keys, [*keys.shape, *[1] * len(shape)]), _counters(shape))


def _as_before(function: Callable[..., Any], keys: Node) -> Node:
    """By JAX's own function of one key's words, for streams that are not partitionable."""
    for _ in keys.shape:
        function = jax.vmap(function)
    words = _words(keys)
    return call(traced(function, jax.ShapeDtypeStruct(words.shape, _WORD)), words)[0]


def _words(keys: Node) -> Node:
    return concatenate(_halves(reshape(keys, [*keys.shape, 1])), len(keys.shape))


def _keys(words: Node) -> Node:
    last = len(words.shape) - 1
    return reshape(_joined(cut(words, last, 0, 1), cut(words, last, 1, 2)), words.shape[:-1])


@rule("threefry2x32")
def _hash(eqn: Equation, first: Node, second: Node, a: Node, b: Node, **_: Any) -> list[Node]:
    pairs = _threefry(_joined(first, second), _joined(a, b))
    return [broadcast(x, eqn.outvars[0].aval.shape) for x in _halves(pairs)]


@rule("iota_2x32_shape")
def _iota(eqn: Equation, *, shape: Sequence[int], **_: Any) -> list[Node]:
    return _halves(_counters(shape))


@rule("random_wrap", "to_edtype")
def _wrap(eqn: Equation, words: Node, **_: Any) -> Node:
    core_dtype(eqn.outvars[0].aval.dtype)
    return _keys(words)


@rule("random_unwrap", "from_edtype")
def _unwrap(eqn: Equation, keys: Node, **_: Any) -> Node:
    return _words(keys)


@rule("random_clone")
def _clone(eqn: Equation, keys: Node, **_: Any) -> Node:
    return keys


@rule("random_seed")
def _seed(eqn: Equation, seed: Node, **_: Any) -> Node:
    low, high = _halves(convert(seed, _PAIR))
    return _joined(high if width_of(seed) == 64 else constant(0, _WORD), low)


@rule("random_fold_in")
def _fold_in(eqn: Equation, keys: Node, data: Node, **_: Any) -> Node:
    return _threefry(keys, _joined(constant(0, _WORD), convert(data, _WORD)))


@rule("random_split")
def _split(eqn: Equation, keys: Node, *, shape: tuple[int, ...], **_: Any) -> Node:
    if jax.config.jax_threefry_partitionable:
        return _draws(keys, shape)
    return _keys(_as_before(partial(generator_of(eqn.invars[0].aval).split, shape=shape), keys))


@rule("random_bits")
def _bits(eqn: Equation, keys: Node, *, bit_width: int, shape: tuple[int, ...], **_: Any) -> Node:
    if not jax.config.jax_threefry_partitionable:
        generator = generator_of(eqn.invars[0].aval)
        return _as_before(lambda key: generator.random_bits(key, bit_width, shape), keys)
    pairs = _draws(keys, shape)
    second = apply("shift_right", pairs, 32)
    if bit_width == 64:
        return apply("bit_or", second, apply("shift_left", pairs, 32))
    return convert(apply("bit_xor", pairs, second), eqn.outvars[0].aval.dtype)
