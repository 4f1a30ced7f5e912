"""The one operation that `nn.TransformerEncoderLayer` becomes in compiled inference."""

from typing import Any

import torch
from torch.nn import functional

from .._symbols import Symbol
from .._table import rule

_PADDING_MASK = 1  # Its axes are the batch and the keys.


@rule("_transformer_encoder_layer_fwd")
def _encoder_layer(
    x: Any,
    width: int,
    heads: int,
    in_weight: Symbol,
    in_bias: Symbol,
    out_weight: Symbol,
    out_bias: Symbol,
    uses_gelu: bool,
    normalises_first: bool,
    epsilon: float,
    *rest: Any,
) -> Any:
    norms, expansion, contraction = (rest[0:2], rest[2:4]), rest[4:6], rest[6:8]
    mask, mask_kind = (*rest[8:], None, None)[:2]
    if mask is not None and mask.dtype == torch.bool:
        mask = ~mask
    if mask is not None and mask_kind == _PADDING_MASK:
        mask = mask[:, None, None]

    def attend(x: Any) -> Any:
        projections = functional.linear(x, in_weight, in_bias).unflatten(-1, (3, heads, -1))
        q, k, v = projections.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, mask)
        return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed_forward(x: Any) -> Any:
        activation = functional.gelu if uses_gelu else functional.relu
        return functional.linear(activation(functional.linear(x, *expansion)), *contraction)

    for part, (scale, shift) in zip((attend, feed_forward), norms, strict=True):
        if normalises_first:
            x = x + part(functional.layer_norm(x, [width], scale, shift, epsilon))
        else:
            x = functional.layer_norm(x + part(x), [width], scale, shift, epsilon)
    return x
