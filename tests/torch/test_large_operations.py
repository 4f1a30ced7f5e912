"""Attention, convolutions and thin products, at sizes that are cut into blocks."""

import random
from functools import partial

import pytest
import torch
from torch.nn import functional

import samebits as sb
from engine import PLACES, assert_same_bits, in_mode, with_gradients

doubles = partial(torch.randn, dtype=torch.float64)


def check(function, *operands):
    ours = in_mode(with_gradients)(function, *operands)
    torch.testing.assert_close(ours, with_gradients(function, *operands), rtol=1e-9, atol=1e-9)
    for place in [*PLACES, {"device": "reference"}]:
        with sb.using(**place):
            assert_same_bits(in_mode(with_gradients)(function, *operands), ours)


@pytest.mark.parametrize(
    ("queries", "keys", "heads", "kind"),
    [
        (1, 700, (4, 2), "plain"),
        (7, 20, (2, 1), "causal"),
        (33, 33, (6, 6), "padded"),
        (301, 301, (2, 1), "causal"),
        (140, 290, (1, 1), "causal"),
        (290, 140, (2, 2), "causal"),
        (257, 300, (3, 1), "biased"),
    ],
)
def test_attention(queries, keys, heads, kind):
    q = doubles(2, queries, heads[0], 8).transpose(1, 2)
    k, v = doubles(2, 2, heads[1], keys + 3, 8)[..., :keys, :]
    masks = {
        "padded": (torch.arange(keys) < torch.tensor([[keys - 5], [0]])).view(2, 1, 1, keys),
        "biased": doubles(heads[0], keys, queries).mT[None],
    }
    options = {"attn_mask": masks.get(kind), "is_causal": kind == "causal", "enable_gqa": True}
    check(partial(functional.scaled_dot_product_attention, **options), q, k, v)


@pytest.mark.parametrize(("before", "after"), [(0, 1), (0, 300), (1, 0), (250, 40)])
def test_attention_is_the_same_with_padding_on_either_side(before, after):
    attend = in_mode(functional.scaled_dot_product_attention)
    real = slice(before, before + 270)
    padded = torch.randn(3, 1, 2, before + 270 + after, 16)
    mask = torch.ones(padded.shape[-2], padded.shape[-2], dtype=torch.bool).tril()
    mask[:, :before] = False
    q, k, v = padded[..., real, :]
    alone = attend(q, k, v, is_causal=True)
    assert_same_bits(attend(*padded, mask)[..., real, :], alone)
    assert_same_bits(attend(q[..., -1:, :], k, v), alone[..., -1:, :])


@pytest.mark.parametrize("seed", range(40))
def test_a_random_convolution(seed):
    draw = random.Random(seed)
    rank, groups = draw.choice([1, 2, 2, 2, 3]), draw.choice([1, 1, 2, 5])
    inputs, outputs = draw.choice([1, 2, 30 // groups]), draw.choice([1, 3, 7])

    def each_axis(least, most):
        return [draw.randint(least, most) for _ in range(rank)]

    options = {"stride": each_axis(1, 3), "padding": each_axis(0, 2), "dilation": each_axis(1, 2)}
    x = doubles(draw.choice([1, 3, 4]), groups * inputs, *each_axis(7, [900, 40, 9][rank - 1]))
    if rank == 2 and seed % 2:
        x = x.contiguous(memory_format=torch.channels_last)
    name, shape = "conv", (groups * outputs, inputs)
    if seed % 4 == 0:
        name, shape = "conv_transpose", (groups * inputs, outputs)
        options["output_padding"] = [draw.randrange(step) for step in options["stride"]]
    convolve = partial(getattr(functional, f"{name}{rank}d"), groups=groups, **options)
    check(convolve, x, doubles(*shape, *each_axis(1, 4)), doubles(groups * outputs))


@pytest.mark.parametrize(
    ("side", "taps", "stride"), [(7, 3, 1), (12, 1, 1), (37, 3, 1), (45, 7, 2)]
)
def test_an_image_is_the_same_alone_as_in_a_batch(side, taps, stride):
    kernel, images = torch.randn(50, 60, taps, taps), torch.randn(6, 60, side, side)
    convolve = in_mode(partial(functional.conv2d, weight=kernel, stride=stride, padding=taps // 2))
    assert_same_bits(convolve(images[4:5]), convolve(images)[4:5])


@pytest.mark.parametrize("rows", [1, 3, 5, 60])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_a_row_of_a_product_is_the_same_alone_as_among_many(rows, is_transposed):
    x, weights = torch.randn(600, 771), torch.randn(771, 533)
    weights = weights.T.contiguous().T if is_transposed else weights
    multiply = in_mode(torch.matmul)
    whole = multiply(x, weights)
    assert_same_bits(multiply(x[:rows], weights), whole[:rows])
    assert_same_bits(multiply(weights.T, x[rows]), whole[rows])
    assert_same_bits(multiply(x[rows], weights[:, 2]), whole[rows, 2])
