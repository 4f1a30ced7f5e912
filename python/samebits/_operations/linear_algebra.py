"""Matrices are the last two axes. Any before them are a batch."""

from .._core import ops
from .._tensor import ArrayLike, Tensor, compute


def batch_dot(x: ArrayLike, y: ArrayLike, /) -> Tensor:
    """The sums of products along the last axis of two equal shapes.

    It also takes integers, which wrap, and complex numbers, which are not conjugated.
    """
    return compute(ops.batch_dot, (x, y), floating=False)


def dot(x: ArrayLike, y: ArrayLike, /) -> Tensor:
    """`batch_dot`, for scalars and vectors."""
    return compute(ops.dot, (x, y), floating=False)


def matmul(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """a @ b."""
    return compute(ops.matmul, (a, b))


def trace(a: ArrayLike, /) -> Tensor:
    """The sum of each matrix's diagonal."""
    return compute(ops.trace, (a,))


def cholesky(a: ArrayLike, /) -> Tensor:
    """The lower factor, from the lower triangle. It holds NaN unless `a` is positive definite."""
    return compute(ops.cholesky, (a,))


def solve(a: ArrayLike, b: ArrayLike, /) -> Tensor:
    """The x with a @ x == b. A pivot of 0 gives infinities or NaN."""
    return compute(ops.solve, (a, b))


def inv(a: ArrayLike, /) -> Tensor:
    """The inverse."""
    return compute(ops.inv, (a,))
