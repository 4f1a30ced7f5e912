"""The operations that PyTorch may run itself, because nothing in them is rounded."""

import torch

from . import _schemas as schemas
from ._schemas import Operation

_BOOKKEEPING = """
    empty empty_strided empty_like empty_permuted new_empty new_empty_strided
    resize_ resize_as_ set_ as_strided_copy as_strided_scatter
    detach_copy select_copy slice_copy split_copy
    _local_scalar_dense sym_size sym_stride sym_numel sym_storage_offset sym_is_contiguous
    is_same_size is_set_to is_pinned _pin_memory _has_same_storage_numel _fused_sdp_choice
    _efficientzerotensor _new_zeros_with_same_feature_meta
    _assert_async _assert_scalar _assert_tensor_metadata _linalg_check_errors
    sym_constrain_range sym_constrain_range_for_size
"""
# They only compare and pick. Most have results whose sizes depend on the data.
_SELECTIONS = """
    equal nonzero nonzero_static masked_select repeat_interleave searchsorted bucketize isin
    _unique _unique2 unique_dim unique_consecutive unique_dim_consecutive
    median nanmedian kthvalue mode tril_indices triu_indices _pack_padded_sequence
"""
ALWAYS = frozenset((_BOOKKEEPING + _SELECTIONS).split())

# These are passed on if they are small, or if the engine lacks their dtype.
MOVES = frozenset(
    """
    clone copy copy_ _to_copy lift_fresh_copy cat stack flip roll repeat constant_pad_nd tril triu
    index index_select gather embedding slice_backward select_backward slice_scatter select_scatter
    fill_ zero_ full zeros ones scalar_tensor full_like zeros_like ones_like
    new_full new_zeros new_ones
    """.split()  # noqa: SIM905
)

# From here on PyTorch would start its own threads, which then spin and hold ours up.
LARGE_MOVE = 32768


def is_always_passed(op: Operation) -> bool:
    if op.namespace != "aten":
        return op.namespace in ("prim", "profiler")
    return schemas.is_view(op) or schemas.changes_metadata(op) or schemas.name_of(op) in ALWAYS


def is_mask(index: object) -> bool:
    return isinstance(index, torch.Tensor) and index.dtype in (torch.bool, torch.uint8)
