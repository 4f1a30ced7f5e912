"""`samebits.torch.LBFGS`, beside PyTorch's own."""

import copy
import inspect
import io

import pytest
import torch

import samebits as sb
from samebits.torch import LBFGS

SEARCHES = [None, "strong_wolfe"]


def network(dtype=torch.float64):
    torch.manual_seed(0)
    layers = torch.nn.Linear(1, 12), torch.nn.Tanh(), torch.nn.Linear(12, 1)
    return torch.nn.Sequential(*layers).to(dtype)


def closure_of(optimiser, loss):
    def closure():
        optimiser.zero_grad()
        closure.losses.append(loss())
        closure.losses[-1].backward()
        return closure.losses[-1]

    closure.losses = []
    return closure


def sine_error(module):
    x = torch.linspace(-2, 2, 64, dtype=module[0].weight.dtype)[:, None]
    return torch.nn.functional.mse_loss(module(x), torch.sin(2 * x))


def train(module, optimiser, steps):
    closure = closure_of(optimiser, lambda: sine_error(module))
    for _ in range(steps):
        optimiser.step(closure)
    return torch.nn.utils.parameters_to_vector(module.parameters()), closure.losses


def test_the_arguments_are_the_originals():
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(kind).parameters.values()]
        for kind in (LBFGS, torch.optim.LBFGS)
    )
    assert ours == theirs


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_it_trains_a_module(dtype):
    module = network(dtype)
    train(module, LBFGS(module.parameters(), line_search_fn="strong_wolfe"), 10)
    assert sine_error(module) < 1e-4


@pytest.mark.parametrize(
    "options",
    [
        {"max_iter": 4},
        {"lr": 0.3, "max_iter": 5, "history_size": 3},
        {"max_iter": 1},
        {"max_iter": 9, "max_eval": 3},
    ],
)
def test_fixed_steps_are_the_originals(options):
    runs = []
    for kind in (LBFGS, torch.optim.LBFGS):
        module = network()
        optimiser = kind(module.parameters(), **options)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimiser, 0.9)
        losses = []
        for _ in range(3):
            point, more = train(module, optimiser, 1)
            losses += more
            schedule.step()
        state = optimiser.state_dict()["state"][0]
        runs.append((point, torch.stack(losses), state["n_iter"], state["func_evals"]))
    torch.testing.assert_close(*runs, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_it_resumes_from_its_state_dict_to_the_same_bits(search, dtype):
    module = network(dtype)
    optimiser = LBFGS(module.parameters(), 0.5, 7, history_size=5, line_search_fn=search)
    train(module, optimiser, 2)
    file = io.BytesIO()
    torch.save([module.state_dict(), optimiser.state_dict()], file)
    twins = copy.deepcopy((module, optimiser))
    expected = train(module, optimiser, 3)[0]

    module = network(dtype)
    optimiser = LBFGS(module.parameters())
    weights, state = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert isinstance(state["state"][0]["history"], bytes)
    module.load_state_dict(weights)
    optimiser.load_state_dict(state)
    assert torch.equal(train(module, optimiser, 3)[0], expected)
    assert torch.equal(train(*twins, 3)[0], expected)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
@pytest.mark.parametrize("tolerances", [{}, {"tolerance_grad": 0, "tolerance_change": 0}])
def test_after_it_has_converged_the_parameters_stay(search, dtype, tolerances):
    x = torch.zeros(3, dtype=dtype, requires_grad=True)
    optimiser = LBFGS([x], line_search_fn=search, **tolerances)
    best = torch.tensor([0.3, 0.1, 1.7], dtype=dtype)
    closure = closure_of(optimiser, lambda: torch.cosh(x - best).sum())
    for step in range(40):
        optimiser.step(closure)
        assert step < 3 or torch.allclose(x, best, atol=1e-4, rtol=0)


@pytest.mark.parametrize("search", SEARCHES)
def test_the_function_and_the_parameters_may_change_between_steps(search):
    x = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimiser = LBFGS([x], line_search_fn=search)
    for step in range(1, 5):
        x.data -= 1
        closure = closure_of(optimiser, lambda step=step: ((x - step) ** 2).sum() + 1e3 * step)
        assert optimiser.step(closure) is closure.losses[0]
        assert torch.allclose(x.data, torch.full_like(x, step), atol=1e-4)


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("max_iter", [1, 20])
def test_a_step_to_nan_is_shortened(search, max_iter):
    x = torch.tensor([0.5], dtype=torch.float64, requires_grad=True)
    optimiser = LBFGS([x], max_iter=max_iter, line_search_fn=search)
    closure = closure_of(optimiser, lambda: (100 * x - x.log()).sum())
    for _ in range(100):
        calls = len(closure.losses)
        optimiser.step(closure)
        assert len(closure.losses) - calls <= max(2, max_iter * 5 // 4)
    assert x.item() == pytest.approx(0.01, rel=1e-4)


CHANGES = {
    "clamp": lambda w: w.clamp_(0, 1),
    "normalise": lambda w: w.div_(w.norm()),
    "mask through data": lambda w: w.data[1:2].zero_(),
}


def run_with_changes(kind, change, steps, **options):
    w = torch.tensor([3.0, -2.0, 0.5], dtype=torch.float64, requires_grad=True)
    optimiser = kind([w], **options)

    def loss():
        with torch.no_grad():
            change(w)
        return (torch.tensor([1, 2, 3]) * (w - torch.tensor([0.3, 0.6, 0.7])) ** 2).sum()

    for _ in range(steps):
        optimiser.step(closure_of(optimiser, loss))
    return w.detach()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("steps", "max_iter"), [(1, 4), (5, 1), (2, 3)])
def test_what_a_closure_does_to_the_parameters_is_kept(change, steps, max_iter):
    ours, theirs = (
        run_with_changes(kind, CHANGES[change], steps, lr=0.5, max_iter=max_iter, max_eval=9)
        for kind in (LBFGS, torch.optim.LBFGS)
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-8, atol=1e-10)


def test_a_search_starts_from_where_the_closure_put_the_parameters():
    ours, theirs = (
        run_with_changes(kind, CHANGES["clamp"], 1, line_search_fn="strong_wolfe")
        for kind in (LBFGS, torch.optim.LBFGS)
    )
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)


@pytest.mark.parametrize("size", [1001, 10**7])
def test_a_history_may_be_of_any_length(size):
    ours, theirs = (
        run_with_changes(kind, lambda w: w, 1, max_iter=4, history_size=size)
        for kind in (LBFGS, torch.optim.LBFGS)
    )
    torch.testing.assert_close(ours, theirs)


def test_complex_unused_and_sparse_parameters_and_maximize():
    z = torch.zeros(2, dtype=torch.complex128, requires_grad=True)
    unused = torch.ones(2, requires_grad=True)
    table = torch.nn.Embedding(3, 1, sparse=True)
    optimiser = LBFGS([z, unused, table.weight], maximize=True)
    optimiser.step(
        closure_of(
            optimiser,
            lambda: -(z - 1j).abs().square().sum() - table(torch.arange(3)).square().sum(),
        )
    )
    assert torch.allclose(z, torch.full_like(z, 1j), atol=1e-4)
    assert table.weight.abs().max() < 1e-4
    assert unused.tolist() == [1, 1]


def test_after_an_exception_it_stands_at_its_last_point_and_goes_on():
    module = network()
    optimiser = LBFGS(module.parameters(), line_search_fn="strong_wolfe")

    def failing():
        if len(closure.losses) == 6:
            raise KeyboardInterrupt
        return sine_error(module)

    closure = closure_of(optimiser, failing)
    with pytest.raises(KeyboardInterrupt):
        optimiser.step(closure)
    assert sine_error(module) in closure.losses
    assert train(module, optimiser, 10)[1][-1] < 1e-4


def test_misuse_is_named():
    module = network()
    for options in ({"lr": -1}, {"line_search_fn": "armijo"}):
        with pytest.raises(ValueError, match="must be"):
            LBFGS(module.parameters(), **options)
    with pytest.raises(ValueError, match="one group"):
        LBFGS([{"params": p} for p in module.parameters()])
    with pytest.raises(ValueError, match="history_size is 0"):
        train(module, LBFGS(module.parameters(), history_size=0), 1)
    theirs, ours = torch.optim.LBFGS(module.parameters()), LBFGS(module.parameters())
    train(module, theirs, 1)
    with pytest.raises(sb.Error, match="another optimiser's"):
        ours.load_state_dict(theirs.state_dict())
    train(module, ours, 1)
    with pytest.raises(sb.Error, match="dtype was f64, and is now f32"):
        LBFGS(network(torch.float32).parameters()).load_state_dict(ours.state_dict())
