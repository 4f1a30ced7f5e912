"""Products. All have the order of a matrix product, so a row has the same bits alone as in many."""

from functools import partial
from typing import Any

import torch

from ..._core import Node, ops
from ..._lowering.nodes import is_float, reshape, squeeze, turned
from .._symbols import Symbol, symbol
from .._table import rule


@rule("mm", "bmm", "mv", "dot", "vdot")
def _product(a: Symbol, b: Symbol) -> Symbol:
    if a.dtype != b.dtype:
        raise RuntimeError(f"a product needs one dtype, but got {a.dtype} and {b.dtype}")
    return symbol(product_of(a.node, b.node))


def product_of(a: Node, b: Node) -> Any:
    """As `matmul`, which takes only floats."""
    if is_float(a):
        return ops.matmul(a, b)
    if len(b.shape) > 1:
        a = reshape(a, [*a.shape[:-1], 1, a.shape[-1]])
        b = reshape(turned(b), [*b.shape[:-2], 1, b.shape[-1], b.shape[-2]])
    last = max(len(a.shape), len(b.shape)) - 1
    return squeeze(ops.dot_along(a, b, last), [last])


def _add_product(
    sums_batch: bool, x: Symbol, a: Symbol, b: Symbol, beta: Any = 1, alpha: Any = 1
) -> Any:
    product = _product(a, b).sum(0, dtype=a.dtype) if sums_batch else _product(a, b)
    if not x.is_floating_point():
        alpha, beta = int(alpha), int(beta)
    if alpha != 1:
        product = product * alpha
    return product if beta == 0 else torch.add(product, x, alpha=beta)


rule("addmm", "baddbmm", "addmv")(partial(_add_product, False))
rule("addbmm")(partial(_add_product, True))
