"""What the tests of the PyTorch front end share."""

from contextlib import contextmanager

import torch

import samebits as sb
from samebits.torch import reproducible

PLACES = [
    {"threads": 1, "isa": "scalar"},
    {"threads": 3},
    {"threads": 7, "isa": sb.info()["isas"][1]},
]

# All that PyTorch's own kernels may do for us. `random_` draws a key, which is an integer.
MOVES = set(
    """
    _local_scalar_dense _reshape_alias _to_copy _unsafe_view alias as_strided as_strided_ cat clone
    contiguous copy_ detach detach_ embedding empty empty_like empty_strided expand fill_ full
    gather index index_select item lift_fresh narrow new_empty new_ones new_zeros ones ones_like
    permute random_ reshape resize_ resolve_conj resolve_neg scalar_tensor select slice split
    split_with_sizes squeeze stack t to transpose unbind unsqueeze view zero_ zeros zeros_like
    """.split()  # noqa: SIM905
)


def compiled(function, **options):
    torch.compiler.reset()
    return torch.compile(function, backend="samebits", **options)


def in_mode(function):
    def run(*args, **kwargs):
        with reproducible():
            return function(*args, **kwargs)

    return run


FRONT_ENDS = [in_mode, compiled]


@contextmanager
def without_arithmetic():
    """PyTorch's profile of the block may hold only moves."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        yield
    names = {event.name for event in profile.events()}
    assert {name[6:] for name in names if name.startswith("aten::")} <= MOVES


def assert_same_bits(a, b):
    torch.testing.assert_close(a, b, rtol=0, atol=0, equal_nan=True)


def with_gradients(function, *operands):
    """Its result, and the gradients of a fixed weighted sum of that."""
    leaves = [x.detach().requires_grad_() for x in operands]
    result = function(*leaves)
    weights = (torch.arange(result.numel()) % 7 - 2).view(result.shape).to(result.dtype)
    return result.detach(), *torch.autograd.grad(result, leaves, weights)
