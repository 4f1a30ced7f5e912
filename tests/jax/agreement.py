"""Compares samebits with JAX on many cases at once, since most of the time is XLA's compiling."""

import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import samebits as sb
import samebits.jax
from whole import QUICKLY, arrays_of, bits_of, without_xla

SEED = 0

in_both_modes = pytest.mark.parametrize("bits", [32, 64])


class Cases:
    """Draws arrays, and collects functions with their arguments."""

    def __init__(self, bits):
        self.rng = np.random.default_rng([SEED, bits])
        self.float = np.dtype(f"f{bits // 8}")
        sizes = [size for size in (1, 2, 4, 8) if 8 * size <= bits]
        self.floats = [np.dtype(f"f{size}") for size in sizes[2:]]
        self.integers = [np.dtype(f"{kind}{size}") for kind in "iu" for size in sizes]
        self.numbers = self.floats + self.integers
        self.dtypes = [*self.numbers, np.dtype(bool)]
        self._cases = []

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, least, most, count=None):
        return self.rng.integers(least, np.add(most, 1), count).tolist()

    def chance(self, share=0.5):
        return bool(self.rng.random() < share)

    def order(self, count):
        return self.rng.permutation(count).tolist()

    def subset(self, count, size=None):
        """In a random order."""
        return self.order(count)[: self.between(0, count) if size is None else size]

    def shape(self, rank, most=4):
        """One extent in 25 is 0."""
        return [0 if self.chance(0.04) else self.between(1, most) for _ in range(rank)]

    def dtype(self, choices=None):
        """Half of them are floats."""
        return self.pick(self.floats if self.chance() else choices or self.dtypes)

    def whole(self, shape, dtype=None, most=4):
        """Small whole numbers, whose sums and products are exact in any order."""
        values = self.rng.integers(-most, most + 1, shape)
        dtype = self.float if dtype is None else np.dtype(dtype)
        return np.asarray(values > 0 if dtype.kind == "b" else values).astype(dtype)

    def normal(self, *shape):
        return self.rng.normal(size=shape).astype(self.float)

    def uniform(self, least, most, *shape):
        return self.rng.uniform(least, most, shape).astype(self.float)

    def corners(self, dtype):
        """Values at which operations differ. XLA flushes subnormals, so there are none."""
        if dtype.kind == "b":
            return np.array([False, True])
        if dtype.kind == "f":
            sizes = [0, 0.25, 0.5, 1, 1.5, 2, 2.5, 3, 7.75, 1e9, np.inf]
            return np.array([*sizes, *np.negative(sizes, dtype=float), np.nan], dtype)
        limits = np.iinfo(dtype)
        small = np.array([0, 1, 2, 3, 7, limits.bits - 1, limits.bits, -1, -2, -7]).astype(dtype)
        return np.concatenate([small, np.array([limits.min, limits.max, limits.max - 5], dtype)])

    def add(self, function, *args, ulps=0, zero_signs=False, label=""):
        """`ulps` is the error allowed in floats, in epsilons of the larger of the number and 1."""
        shapes = " ".join(f"{x.dtype}{list(x.shape)}" for x in jax.tree.leaves(args))
        name = getattr(function, "__name__", function)
        self._cases.append((function, args, ulps, zero_signs, f"{name} {label} of {shapes}"))

    def add_gradient(self, function, *args, **options):
        """Of a weighted sum of the results, by each argument that is a float."""

        def total(*args):
            results = [x.ravel() for x in jax.tree.leaves(function(*args)) if x.dtype.kind == "f"]
            return sum(jnp.sum(x * (np.arange(x.size) % 5 - 1).astype(x.dtype)) for x in results)

        by = [i for i, x in enumerate(args) if x.dtype.kind == "f"]
        if by:
            name = f"{getattr(function, '__name__', function)} {options.pop('label', '')}"
            self.add(jax.grad(total, by), *args, label=f"(gradient of {name})", **options)

    def add_batched(self, function, *args, **options):
        """Over a new axis of some of the arguments, with their elements in other orders."""
        axes = [self.between(0, x.ndim) if self.chance(0.7) else None for x in args]
        if all(axis is None for axis in axes):
            axes[-1] = 0
        batches = [
            x if axis is None else np.stack([x, np.flip(x), np.roll(x, 1)], axis)
            for x, axis in zip(args, axes, strict=True)
        ]
        label = f"(batched by {axes}: {function} {options.pop('label', '')})"
        self.add(jax.vmap(lambda *xs: function(*xs), axes), *batches, label=label, **options)

    def add_transformed(self, function, *args, **options):
        """The function itself, and now and then its gradient or its batch."""
        self.add(function, *args, **options)
        if self.chance(0.3):
            self.add_gradient(function, *args, **options)
        if self.chance(0.2):
            self.add_batched(function, *args, **options)

    def check(self):
        functions, arguments, *_ = zip(*self._cases, strict=True)
        together = jax.jit(lambda all: [f(*xs) for f, xs in zip(functions, all, strict=True)])
        compiled = samebits.jax.jit(together)
        with without_xla():
            ours = compiled(arguments)
        with sb.using(threads=1, isa="scalar"):
            assert bits_of(compiled(arguments)) == bits_of(ours)
        theirs = together.lower(arguments).compile(QUICKLY)(arguments)
        faults = [
            f"{label}: {fault}"
            for (_, _, ulps, zero_signs, label), own, other in zip(
                self._cases, ours, theirs, strict=True
            )
            for a, b in zip(arrays_of(own), arrays_of(other), strict=True)
            if (fault := difference(a, b, ulps, zero_signs))
        ]
        assert not faults, "\n".join(faults)


def difference(ours, theirs, ulps, zero_signs):
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"{ours.dtype}{ours.shape} in place of {theirs.dtype}{theirs.shape}"
    same = ours == theirs
    if ours.dtype.kind == "f":
        if zero_signs:
            same &= np.signbit(ours) == np.signbit(theirs)
        with np.errstate(invalid="ignore", over="ignore"):
            allowed = ulps * np.finfo(ours.dtype).eps * np.maximum(abs(theirs), 1)
            same |= (ours != theirs) & np.isfinite(theirs) & (abs(ours - theirs) <= allowed)
        same |= np.isnan(ours) & np.isnan(theirs)
    if same.all():
        return None
    places = np.flatnonzero(~same)[:6]
    return f"at {places}, {ours.ravel()[places]} in place of {theirs.ravel()[places]}"


@contextlib.contextmanager
def compared(bits=64):
    """Gives cases to fill in JAX's 32-bit or 64-bit mode, and checks them at the end."""
    before = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", bits == 64)
    try:
        cases = Cases(bits)
        yield cases
        if cases._cases:
            cases.check()
    finally:
        jax.config.update("jax_enable_x64", before)
