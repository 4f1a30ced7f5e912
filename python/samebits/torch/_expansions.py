"""Operations that become several others on real tensors: lists, `out`, masks and branches."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch._library.custom_ops import OPDEFS
from torch.utils._pytree import tree_leaves

from . import _schemas as schemas
from ._eager import runner_of
from ._lists import FUSED_OPTIMISERS, for_each, is_foreach
from ._passed_on import is_always_passed, is_mask
from ._schemas import Operation, aten


def expansion_of(op: Operation) -> Callable[..., Any] | None:
    if isinstance(op, torch._ops.HigherOrderOperator):
        return _CONTROL.get(op.name())
    name = schemas.name_of(op)
    if name in OPDEFS:  # A custom operator in Python, whose body is made of other operations.
        return partial(op.redispatch, torch._C.DispatchKeySet(torch._C.DispatchKey.CPU))
    if schemas.out_names(op):
        is_expanded = schemas.functional_form(op) and not is_always_passed(op)
        return partial(_to_out, op) if is_expanded and not schemas.is_composite(op) else None
    if is_foreach(op):
        return partial(for_each, op)
    if name in ("index", "index_put", "index_put_", "_index_put_impl_"):
        return partial(_with_masks, op, runner_of(op))
    return _BY_NAME.get(name)


def _to_out(op: Operation, /, *args: Any, **kwargs: Any) -> Any:
    kwargs, outs = schemas.without_out(op, kwargs)
    form = schemas.functional_form(op)
    assert form is not None
    results = form(*args, **kwargs)
    for out, result in zip(tree_leaves(outs), tree_leaves(results), strict=True):
        schemas.check_cast(result, out)
        if out.shape != result.shape:
            out.resize_(result.shape)
        out.copy_(result)
    if not op._schema.returns:
        return None
    return outs[0] if len(outs) == 1 else tuple(outs)


def _with_masks(op: Operation, run: Callable[..., Any], x: Any, indices: Any, *rest: Any) -> Any:
    """How many elements a mask picks is known only now."""
    has_masks = any(map(is_mask, indices))
    with torch._C._DisableTorchDispatch():
        if has_masks and not rest:
            return op(x, indices)
        if has_masks:
            indices = _unmasked(x, indices)
        return run(x, indices, *rest)


def _unmasked(x: Any, indices: Any) -> list[Any]:
    positions: list[Any] = []
    for index in indices:
        if not is_mask(index):
            positions.append(index)
            continue
        covered = x.shape[len(positions) : len(positions) + index.ndim]
        if index.shape != covered:
            raise IndexError(
                f"a mask of shape {list(index.shape)} does not match the axes {list(covered)}"
            )
        positions += index.nonzero().unbind(1)
    return positions


def _count(x: Any, weights: Any = None, minlength: int = 0) -> Any:
    if x.ndim != 1 or x.is_floating_point() or (x.numel() > 0 and x.min() < 0):
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    terms = torch.ones_like(x, dtype=torch.int64) if weights is None else weights
    if weights is not None and weights.dtype != torch.float32:
        terms = weights.double()
    bins = max(minlength, int(x.max()) + 1 if x.numel() > 0 else 0)
    return terms.new_zeros(bins).index_add(0, x.long(), terms)


def _grouped_product(a: Any, b: Any, ends: Any = None, bias: Any = None, dtype: Any = None) -> Any:
    """A product for each expert of a mixture. `ends` cuts whichever operand is one matrix."""
    if bias is not None:
        raise RuntimeError("grouped_mm does not take a bias")
    if ends is None:
        return torch.bmm(a, b).to(dtype or a.dtype)
    parts = [slice(*edges) for edges in pairwise([0, *ends.tolist()])]
    if a.ndim == b.ndim:
        result = torch.stack([a[:, part] @ b[part] for part in parts])
    elif a.ndim == 2:
        result = a.new_zeros(len(a), b.shape[2])
        for part, matrix in zip(parts, b, strict=True):
            result[part] = a[part] @ matrix
    else:
        result = _grouped_product(b.T, a.mT, ends).T.contiguous()
    return result.to(dtype or a.dtype)


def _renormalise(weight: Any, indices: Any, most: float, order: float) -> Any:
    rows = indices.unique()
    return weight.index_copy_(0, rows.long(), weight[rows].renorm(order, 0, most))


def _while_loop(condition: Any, body: Any, carried: Any, fixed: Any) -> tuple[Any, ...]:
    while _first(condition(*carried, *fixed)):
        carried = body(*carried, *fixed)
    return tuple(carried)


def _save_generator(op: Operation, /, *args: Any, **kwargs: Any) -> tuple[Any, Any]:
    return torch.get_rng_state(), op(*args, **kwargs)


def _draw_again(state: Any, op: Operation, /, *args: Any, **kwargs: Any) -> Any:
    """For a checkpointed part of a model, which the backward pass repeats."""
    with torch.random.fork_rng(devices=[]):
        torch.set_rng_state(state)
        return op(*args, **kwargs)


def _in_sequence(token: Any, op: Operation, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """The token only orders such operations, as the steps of a graph are ordered anyway."""
    results = op(*args, **kwargs)
    return (token, *results) if isinstance(results, tuple) else (token, results)


def _first(results: Any) -> Any:
    return results[0] if isinstance(results, list | tuple) else results


_BY_NAME: dict[str, Callable[..., Any]] = FUSED_OPTIMISERS | {
    "allclose": lambda *args: bool(aten.isclose(*args).all()),
    "_grouped_mm": _grouped_product,
    "bincount": _count,
    "embedding_renorm_": _renormalise,
}
_CONTROL: dict[str, Callable[..., Any]] = {
    "cond": lambda holds, yes, no, operands: (yes if holds else no)(*operands),
    "while_loop": _while_loop,
    "with_effects": _in_sequence,
    "run_and_save_rng_state": _save_generator,
    "run_with_rng_state": _draw_again,
}
