"""The table beside eager PyTorch, on the samples of PyTorch's own OpInfo database."""

import re
import warnings

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import samebits as sb
from engine import in_mode
from samebits.torch import _eager, _passed_on, _schemas, _table
from samebits.torch._mode import is_on_engine

SAMPLES = {torch.float64: 8, torch.float32: 3, torch.int64: 3, torch.bool: 2}
TOLERANCES = {torch.float64: 1e-7, torch.float32: 2e-4}

# Some sample of each of these must be refused. docs/pytorch.md lists them by kind.
LACKING = r"""
    complex | polar | angle | fft\.(?!i?fftshift).* | stft | to_sparse | sparse\..*
    | frexp | gcd | lcm | i0 | igammac? | signal.windows.kaiser | hash_tensor | histogram.*
    | _segment_reduce.*
    | special\.(airy_ai|.*bessel.*|.*polynomial.*|i[01]e?|erfcx|log_ndtr|ndtri)
    | matrix_exp | geqrf | ormqr | pinverse | triangular_solve
    | linalg\.(eig|eigvals|householder_product|ldl.*|lstsq.*|pinv.*|polar|matrix_sqrth)
    | grid_sampler_3d | nn.functional.(grid_sample|ctc_loss|rrelu|fractional_max_pool.d)
    | nn.functional.(multi_margin_loss|multilabel_margin_loss)
    | nn.functional.interpolate.inter-area
"""
# Their results are random, arbitrary or signed by choice. Other tests have the first and the last.
NOT_COMPARABLE = r"""
    rand.* | normal.* | bernoulli | multinomial | uniform | cauchy | exponential | geometric
    | log_normal | .*dropout(.d|.with_train)? | .*_lowrank | .*empty.* | jiterator.*
    | svd | linalg\.(svd|eigh)
"""
# PyTorch's own function leaves `out` unwritten under any dispatch mode.
WRONG_OUT = r"linalg.matrix_rank.*"


def matches(pattern, op):
    return re.fullmatch(pattern, op.full_name, re.VERBOSE) is not None


@pytest.fixture(autouse=True)
def _every_move_on_the_engine(monkeypatch):
    monkeypatch.setattr(_passed_on, "LARGE_MOVE", 0)
    monkeypatch.setattr(_eager, "_calls", {})
    with warnings.catch_warnings(action="ignore"):
        yield


def is_comparable(op, sample, dtype):
    if op.name in ("sort", "argsort", "topk"):  # PyTorch orders equal elements as it likes.
        return dtype.is_floating_point
    if op.name in ("linspace", "logspace"):  # Dropping a fraction depends on the last bit.
        return dtype.is_floating_point
    if op.name.endswith("multi_head_attention_forward"):
        return sample.args[9] == 0
    return not sample.kwargs.get("dropout_p")


def samples_of(op, dtype, requires_grad):
    every = list(op.sample_inputs("cpu", dtype, requires_grad=requires_grad))
    every = [sample for sample in every if is_comparable(op, sample, dtype)]
    for number, sample in enumerate(every[:: max(1, len(every) // SAMPLES[dtype])]):
        yield sample.noncontiguous() if number % 3 == 1 else sample


def with_derivatives(op, sample):
    result = op(sample.input, *sample.args, **sample.kwargs)

    def varying(tree):
        return [x for x in tree_leaves(tree) if torch.is_tensor(x) and x.requires_grad]

    operands = varying((sample.input, sample.args, sample.kwargs))
    outputs = varying(sample.output_process_fn_grad(result)) if operands else []
    weights = [(torch.arange(x.numel()) % 5 + 1).view(x.shape).to(x.dtype) for x in outputs]
    slopes = torch.autograd.grad(outputs, operands, weights, allow_unused=True) if outputs else ()
    return tree_leaves((result, slopes))


def in_place_in_a_view(op, sample):
    """The whole of the base comes back, so that a write outside the view shows."""
    base = sample.input.new_zeros(*sample.input.shape, 2)
    base[..., 1] = sample.input
    op.inplace_variant(base[..., 1], *sample.args, **sample.kwargs)
    return [base, op.inplace_variant(sample.input.clone(), *sample.args, **sample.kwargs)]


def to_out(op, sample):
    """Eager PyTorch gives its plain result, since its batch norm misreads strides with `out`."""
    result = op(sample.input, *sample.args, **sample.kwargs)
    out = tree_map_only(torch.Tensor, lambda x: x.new_empty(0), result)
    op(sample.input, *sample.args, **sample.kwargs, out=out)
    return tree_leaves(out if is_on_engine() else result)


def compare(call, op, sample):
    try:
        expected = call(op, sample)
    except (RuntimeError, TypeError, ValueError):  # PyTorch itself does not take it.
        return
    for ours, theirs in zip(in_mode(call)(op, sample), expected, strict=True):
        if not torch.is_tensor(theirs):
            assert ours == theirs
            continue
        tolerance = TOLERANCES.get(theirs.dtype, 0)
        torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)


def compare_samples(op):
    for dtype in [each for each in SAMPLES if op.supports_dtype(each, "cpu")]:
        for sample in samples_of(op, dtype, dtype == torch.float64 and op.supports_autograd):
            compare(with_derivatives, op, sample)
            if dtype == torch.float32 and op.supports_out and not matches(WRONG_OUT, op):
                compare(to_out, op, sample)
            if dtype == torch.float32 and op.inplace_variant and not sample.broadcasts_input:
                compare(in_place_in_a_view, op, sample)


def each(ops):
    on_cpu = [op for op in ops if any(op.supports_dtype(dtype, "cpu") for dtype in SAMPLES)]
    return pytest.mark.parametrize("op", on_cpu, ids=lambda op: op.full_name)


@each(op for op in op_db if not matches(f"{LACKING} | {NOT_COMPARABLE}", op))
def test_it_agrees_with_eager_pytorch(op):
    compare_samples(op)


@each(op for op in op_db if matches(LACKING, op))
def test_what_is_lacking_is_refused(op):
    with pytest.raises(sb.Error, match="samebits cannot run the PyTorch operation"):
        compare_samples(op)


@pytest.mark.parametrize("shape", [(5, 3), (2, 4, 4)])
def test_factors_with_a_free_sign_multiply_to_their_matrix(shape):
    a = torch.randn(shape, dtype=torch.float64)
    u, s, vh = in_mode(torch.linalg.svd)(a, full_matrices=False)
    torch.testing.assert_close((s, u * s[..., None, :] @ vh), (torch.linalg.svdvals(a), a))
    values, vectors = in_mode(torch.linalg.eigh)((a.mT @ a).triu(), "U")
    torch.testing.assert_close(vectors * values[..., None, :] @ vectors.mT, a.mT @ a)


def test_every_real_core_operation_has_a_method():
    names = (name for name in torch._C._dispatch_get_all_op_names() if name.startswith("aten::"))
    parts = (name.removeprefix("aten::").partition(".") for name in names)
    ops = [getattr(getattr(torch.ops.aten, name), own or "default") for name, _, own in parts]
    core = [op for op in ops if torch.Tag.core in op.tags]
    lacking = {
        _schemas.name_of(op)
        for op in core
        if not _passed_on.is_always_passed(op) and _table._method_of(op) is _table._refuse
    }
    assert len(core) > 150
    assert lacking <= {"_fft_c2r", "_fft_r2c"}
