"""What `torch.compile` and `reproducible()` do around the table."""

import copy
import inspect
import io
import re
import runpy
import subprocess
import sys
import tomllib
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from importlib.metadata import entry_points

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

import samebits as sb
from engine import (
    FRONT_ENDS,
    MOVES,
    PLACES,
    assert_same_bits,
    compiled,
    in_mode,
    with_gradients,
    without_arithmetic,
)
from samebits import _core
from samebits._lowering.versions import PYTORCH
from samebits.torch import reproducible
from support import ROOT, output_of

both = pytest.mark.parametrize("front_end", FRONT_ENDS)


@pytest.fixture
def programs(monkeypatch):
    """It grows by one for each program that is compiled."""
    made, routine = [], _core.Routine
    monkeypatch.setattr(_core, "Routine", lambda *parts: made.append(None) or routine(*parts))
    return made


def network():
    return nn.Sequential(
        *(nn.Conv2d(2, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU(inplace=True)),
        *(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 8), nn.LayerNorm(8), nn.GELU()),
        nn.Linear(8, 3),
    ).double()


def trained(front_end, make_optimiser, around_last=nullcontext):
    torch.manual_seed(1)
    model = network()
    model[0].bias.requires_grad_(False)  # Its gradient is only rounding, which Adam would magnify.
    optimiser = make_optimiser(model.parameters())
    batches = [(torch.randn(n, 2, 6, 6).double(), torch.randint(3, (n,))) for n in (5, 5, 5)]

    @front_end
    def step(x, labels):
        optimiser.zero_grad()
        functional.cross_entropy(model(x), labels, label_smoothing=0.1).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimiser.step()

    for batch in batches[:-1]:
        step(*batch)
    with around_last():
        step(*batches[-1])
    return model.state_dict()


def optimiser(name, **options):
    return lambda parameters: getattr(torch.optim, name)(parameters, lr=0.01, **options)


@pytest.mark.parametrize("foreach", [False, True])
def test_a_whole_step_is_compiled_without_a_warning(foreach):
    adamw = optimiser("AdamW", foreach=foreach)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ours = trained(compiled, adamw, without_arithmetic)
    assert [each for each in caught if "reproducible" in str(each.message)] == []
    torch.testing.assert_close(ours, trained(lambda step: step, adamw), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("Adam", "Adagrad", "RMSprop", "NAdam", "Adafactor")),
        *((name, {"foreach": True}) for name in ("AdamW", "RAdam", "Adamax", "Adadelta")),
        ("AdamW", {"fused": True, "amsgrad": True}),
        ("SGD", {"fused": True, "momentum": 0.9, "weight_decay": 0.1}),
    ],
)
def test_an_optimiser_agrees_with_eager_pytorch(name, options):
    make = optimiser(name, **options)
    torch.testing.assert_close(trained(in_mode, make), trained(lambda step: step, make))


def test_the_mode_passes_on_only_moves():
    passed = set()

    class Beneath(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            passed.add(op._schema.name)
            return op(*args, **(kwargs or {}))

    with Beneath(), reproducible():
        trained(lambda step: step, optimiser("AdamW"))
        nn.LSTM(3, 4)(torch.randn(5, 2, 3))[0].sum().backward()
    names = {name[6:] for name in passed if name.startswith("aten::")}
    assert {"view", "t"} <= names <= MOVES | {"unsafe_split", "select_backward", "transpose_"}


def test_a_new_number_compiles_nothing(programs):
    x = torch.ones(11)
    with reproducible():
        results = [x.mul(rate).add_(x, alpha=rate)[0].item() for rate in (0.5, 0.25, -0.0)]
    assert (results, len(programs)) == ([1, 0.5, 0], 2)


def test_layers_share_programs_and_a_new_length_traces_no_graph(programs):
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0, batch_first=True)
    model = nn.TransformerEncoder(layer, 6)
    function = compiled(model, dynamic=True)
    with torch.no_grad():
        function(torch.randn(2, 10, 16))
        first, x = len(programs), torch.randn(3, 21, 16)
        with torch.compiler.set_stance("fail_on_recompile"):
            torch.testing.assert_close(function(x), model(x), rtol=1e-4, atol=1e-5)
    assert len(programs) == 2 * first < 20


@both
@pytest.mark.parametrize("normalises_first", [False, True])
def test_pytorchs_own_encoder_layer_in_inference(front_end, normalises_first):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True, norm_first=normalises_first)
    x, is_padding = torch.randn(2, 12, 16), torch.arange(12) >= torch.tensor([[12], [7]])
    with torch.inference_mode():
        ours = front_end(layer.eval())(x, src_key_padding_mask=is_padding)
        torch.testing.assert_close(ours, layer(x, src_key_padding_mask=is_padding))
    assert torch.backends.mha.get_fastpath_enabled()
    assert torch.backends.mkldnn.enabled


def updates_through_views(x, y):
    x[1:].add_(x[:-1].clone())
    x[:, 0] *= y
    x.T[2].sigmoid_()
    x[y > 0] = 7
    return x.T, x.view(-1)[2:9:3] + torch.tensor([1.0, 2, 3]), x.as_strided((2, 2), (1, 2), 3) * 2


def branches(x, y):
    return torch.cond(y.sum() > 0, torch.sin, torch.cos, (x,))


def solves(x, y):
    return torch.linalg.solve(x @ x.T + torch.eye(4), y)


@torch.library.custom_op("tests::scaled_sine", mutates_args=())
def scaled_sine(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return x.sin() * y


scaled_sine.register_fake(lambda x, y: torch.empty_like(x))


@both
def test_the_body_of_a_custom_operator_runs_on_the_engine(front_end):
    function, (x, y) = front_end(lambda x, y: scaled_sine(x, y)), torch.randn(2, 5000)
    assert_same_bits(function(x, y), in_mode(lambda: x.sin() * y)())
    with pytest.raises(sb.Error, match="float16"):
        function(x.half(), y)


def channels_last(x, y):
    image = x.expand(2, 3, 4, 4).contiguous(memory_format=torch.channels_last)
    return (functional.conv2d(image, image[:, :, :2, :2]).relu() + 1).permute(0, 2, 3, 1).view(-1)


@both
@pytest.mark.parametrize("function", [updates_through_views, branches, solves, channels_last])
def test_results_and_updates_are_eager_pytorchs(front_end, function):
    x, y = torch.randn(4, 4), torch.randn(4)
    ours, theirs = x.clone(), x.clone()
    torch.testing.assert_close(front_end(function)(ours, y), function(theirs, y))
    torch.testing.assert_close(ours, theirs)


@both
def test_large_updates_whatever_the_stride_of_an_axis_of_one(front_end):
    def halve(x):
        x.div_(2)

    for x in (torch.ones(128, 128, 3).permute(2, 0, 1)[None], torch.ones(1, 99, 700)[:, :50]):
        front_end(halve)(x)
        assert (x == 0.5).all()


@both
def test_an_update_reads_the_old_values_of_an_operand_that_overlaps(front_end):
    def add(a, b):
        a.copy_(a + b)

    function, x = front_end(add), torch.arange(10001.0)
    function(x[1:].clone(), x[:-1].clone())
    function(x[1:], x[:-1])
    assert torch.equal(x[1:], 2 * torch.arange(10000.0) + 1)


@both
def test_an_update_that_raises_changes_nothing(front_end):
    x = torch.zeros(3)
    with pytest.raises(IndexError):
        front_end(lambda x, i: x.add_(torch.ones(4)[i]))(x, torch.tensor([0, 1, 9]))
    assert x.tolist() == [0, 0, 0]


def test_a_pending_sign_is_applied_or_refused():
    x = torch.full((40000,), 1 + 2j).conj().imag
    assert (in_mode(lambda: x.clone() + x)() == -4).all()
    with pytest.raises(sb.Error, match="pending sign"):
        compiled(lambda x: x * 2)(x)


def weight_norm(v, g):
    return torch._weight_norm(v, g[:, :1])


def packed_sequences(x, y):
    packed = nn.utils.rnn.pack_padded_sequence(x * y, [4, 4, 3, 1])
    return nn.utils.rnn.pad_packed_sequence(packed)[0]


@pytest.mark.parametrize("function", [weight_norm, packed_sequences])
def test_gradients_that_opinfo_does_not_reach(function):
    x, y = torch.randn(2, 4, 4)
    torch.testing.assert_close(
        in_mode(with_gradients)(function, x, y), with_gradients(function, x, y)
    )


@both
def test_a_checkpoint_repeats_its_dropout(front_end):
    def part(x):
        return functional.dropout(x.sin(), 0.5).square()

    x, results = torch.randn(50), []
    for function in (part, lambda x: checkpoint(part, x, use_reentrant=False)):
        torch.manual_seed(2)
        results.append(in_mode(with_gradients)(front_end(function), x))
    assert_same_bits(*results)


@both
def test_the_backward_pass_obeys_using(front_end, capsys):
    x = torch.randn(300, 40)
    function = front_end(lambda x: (x @ x.T).softmax(1))
    first = in_mode(with_gradients)(function, x)
    for place in [*PLACES, {"device": "reference"}]:
        with sb.using(**place):
            assert_same_bits(in_mode(with_gradients)(function, x), first)
    x = torch.randn(2000, 600, requires_grad=True)
    barriers = []
    for threads in (1, 4):
        loss = front_end(lambda x: x.sin().sum())(x)
        with sb.using(threads=threads), reproducible():
            barriers.append(_core.rehearse(loss.backward)[0])
    assert barriers[0] == 0 < barriers[1]


def test_threads_may_share_a_program():
    function, xs = in_mode(lambda x: (x @ x.T).tanh()), torch.randn(16, 200, 50)
    with ThreadPoolExecutor(4) as pool:
        assert_same_bits(list(pool.map(function, xs)), list(map(function, xs)))


def test_a_loader_gives_the_same_batches_from_workers():
    def batches(**options):
        torch.manual_seed(3)
        data = TensorDataset(torch.randn(20, 3), torch.arange(20))
        return list(DataLoader(data, 8, True, **options))

    with reproducible(), warnings.catch_warnings(action="ignore"):
        assert_same_bits(batches(num_workers=1, multiprocessing_context="fork"), batches())


def test_models_are_saved_copied_converted_and_transformed_in_the_mode():
    with reproducible():
        model, file = nn.Linear(3, 2), io.BytesIO()
        torch.save(copy.deepcopy(model).bfloat16().state_dict(), file)
        with torch.device("meta"):
            loaded = nn.Linear(3, 2)
        loaded.load_state_dict(torch.load(io.BytesIO(file.getvalue())), assign=True)
        slopes = torch.func.vmap(torch.func.grad(lambda x: loaded(x).sum()))
        loaded.float()
        slopes = slopes(torch.randn(4, 3))
    torch.testing.assert_close(slopes, model.weight.bfloat16().float().sum(0).expand(4, 3))


def line_of(function, offset):
    return re.escape(f"{__file__}, line {inspect.getsourcelines(function)[1] + offset}:")


@both
def test_a_missing_operation_is_named_with_the_users_line(front_end):
    def function(x):
        y = x.sin()
        z = torch.special.airy_ai(y)
        return z + 1

    with pytest.raises(sb.Error, match=f"{line_of(function, 2)}.*aten.special_airy_ai"):
        front_end(function)(torch.ones(3))


@both
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_refused_with_the_way_out(front_end, dtype):
    with pytest.raises(sb.Error, match=r"dtype=torch\.float32"):
        front_end(nn.Linear(3, 3).to(dtype))(torch.ones(3, dtype=dtype))


@both
@pytest.mark.parametrize("index", [-1, 50])
def test_an_index_out_of_range_is_an_error(front_end, index):
    indices = torch.full((400,), index)
    for function in (
        lambda x: functional.embedding(indices, x),
        lambda x: x.index_add(0, indices[:50], x),
        lambda x: x[indices * 60],
    ):
        with pytest.raises(IndexError, match="out of range"):
            front_end(function)(torch.ones(50, 100))


def breaks_twice(x):
    x = x.sin()
    print(end="")
    x = x.cos()
    print(end="")
    return x.exp()


def breaks_in_a_loop(x):
    for _ in range(2):
        print(end="")
        x = x.sin()
    return x


@pytest.mark.parametrize("function", [breaks_twice, breaks_in_a_loop])
def test_a_graph_break_warns_once_outside_the_mode(function):
    x, breaking = torch.randn(500), compiled(function)
    with pytest.warns(UserWarning, match=f"{line_of(function, 2)}.*reproducible") as caught:
        _ = breaking(x), breaking(x[:7])
    assert len(caught) == 1
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert_same_bits(in_mode(compiled(function))(x), in_mode(function)(x))
        torch.compiler.reset()
        torch.compile(function, backend="eager")(x)


def test_the_limit_on_recompilations_warns():
    function = compiled(lambda x, text: x * len(text))
    with torch._dynamo.config.patch(recompile_limit=1):
        function(torch.ones(2), "a")
        with pytest.warns(UserWarning, match="limit on recompilations"):
            function(torch.ones(2), "ab")


def test_the_build_has_the_entry_point_of_the_wheel():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    found = {each.name: each.value for each in entry_points(group="torch_dynamo_backends")}
    assert found == project["entry-points"]["torch_dynamo_backends"]
    assert project["optional-dependencies"]["torch"] == [PYTORCH.requirement]


def test_an_old_pytorch_keeps_lbfgs_and_is_told_what_to_install():
    code = "import torch; torch.__version__ = '2.1.0'; from samebits.torch import *; reproducible()"
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert (
        f"2.1.0 is too old for samebits.torch. Run: pip install '{PYTORCH.requirement}'" in errors
    )


def test_the_training_example_has_one_result_under_pytorchs_own_switches(capsys):
    example = ROOT / "examples/training.py"
    switches = ["ATEN_CPU_CAPABILITY=default", "MKL_CBWR=COMPATIBLE", "ONEDNN_MAX_CPU_ISA=SSE41"]
    printed = output_of("env", *switches, "OMP_NUM_THREADS=1", sys.executable, example)
    assert float(re.search(r"accuracy (\S+)", printed)[1]) > 0.95
    assert (
        f"| `examples/training.py` | `{printed.split()[-1]}` |"
        in (ROOT / "docs/pytorch.md").read_text()
    )
    for place in PLACES:
        with sb.using(**place):
            runpy.run_path(str(example))["main"]()
        assert capsys.readouterr().out == printed
