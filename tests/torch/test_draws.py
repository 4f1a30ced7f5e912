"""Random draws, beside SciPy's distributions."""

import numpy as np
import pytest
import torch
from scipy import stats

import samebits as sb
from engine import FRONT_ENDS, PLACES, assert_same_bits, compiled, in_mode

COUNT = 20_000
CONTINUOUS = {
    "rand": (lambda x: torch.rand(x.shape, dtype=x.dtype), stats.uniform()),
    "randn_like": (torch.randn_like, stats.norm()),
    "uniform_": (lambda x: x.uniform_(-2, 3), stats.uniform(-2, 5)),
    "normal_": (lambda x: x.normal_(1, 2), stats.norm(1, 2)),
    "normal": (lambda x: torch.normal(x + 3, 0.5), stats.norm(3, 0.5)),
    "log_normal_": (lambda x: x.log_normal_(0, 0.5), stats.lognorm(0.5)),
    "exponential_": (lambda x: x.exponential_(4), stats.expon(scale=0.25)),
    "cauchy_": (lambda x: x.cauchy_(1, 2), stats.cauchy(1, 2)),
    "gamma": (lambda x: torch.distributions.Gamma(x + 3, 1).sample(), stats.gamma(3)),
    "beta": (lambda x: torch.distributions.Beta(x + 0.4, 2).sample(), stats.beta(0.4, 2)),
    "trunc_normal_": (torch.nn.init.trunc_normal_, stats.truncnorm(-2, 2)),
}
WEIGHTS = torch.tensor([0, 1, 0, 2, 5, 0.0])
DISCRETE = {
    "randint": (lambda: torch.randint(2, 5, (COUNT,)), [0, 0, 1, 1, 1]),
    "random_": (lambda: torch.empty(COUNT).random_(3), [1, 1, 1]),
    "bernoulli": (lambda: torch.full((COUNT,), 0.2).bernoulli(), [4, 1]),
    "dropout": (lambda: torch.nn.functional.dropout(torch.ones(COUNT), 0.75), [3, 0, 0, 0, 1]),
    "geometric_": (lambda: torch.empty(COUNT).geometric_(0.5).clamp(max=3), [0, 2, 1, 1]),
    "with replacement": (lambda: torch.multinomial(WEIGHTS, COUNT, True), WEIGHTS),
    "without": (lambda: torch.multinomial(WEIGHTS.expand(COUNT, -1), 2)[:, 0], WEIGHTS),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_draw_has_its_distribution(name, dtype):
    draw, distribution = CONTINUOUS[name]
    drawn = in_mode(draw)(torch.zeros(COUNT, dtype=dtype)).numpy()
    assert stats.kstest(drawn, distribution.cdf).pvalue > 1e-3
    assert abs(stats.spearmanr(drawn[1:], drawn[:-1]).statistic) < 0.03


@pytest.mark.parametrize("name", DISCRETE)
def test_a_discrete_draw_has_its_distribution(name):
    draw, weights = DISCRETE[name]
    weights = np.array(list(map(float, weights)))
    counts = np.bincount(in_mode(draw)().long().numpy(), minlength=len(weights))
    assert counts[weights == 0].sum() == 0
    expected = COUNT * weights[weights > 0] / weights.sum()
    assert stats.chisquare(counts[weights > 0], expected).pvalue > 1e-3


def test_a_permutation_has_each_number_once_in_no_order():
    drawn = in_mode(torch.randperm)(COUNT)
    assert torch.equal(drawn.sort().values, torch.arange(COUNT))
    assert abs(stats.spearmanr(drawn, range(COUNT)).statistic) < 0.03


def noisy(x):
    return torch.nn.functional.dropout(x + torch.randn_like(x), 0.3) + torch.rand(len(x))


@pytest.mark.parametrize("front_end", FRONT_ENDS)
def test_draws_follow_the_seed_and_are_fresh_at_each_call(front_end):
    function, x = front_end(noisy), torch.zeros(COUNT)
    function(x)
    torch.manual_seed(5)
    first, second = function(x), function(x)
    assert (first != second).all()
    for place in PLACES:
        torch.manual_seed(5)
        with sb.using(**place):
            assert_same_bits((function(x), function(x)), (first, second))


def test_compiling_changes_no_draw():
    results = []
    for function in (in_mode(noisy), compiled(noisy)):
        torch.manual_seed(5)
        results.append(function(torch.zeros(100)))
    assert_same_bits(*results)


def test_a_generator_of_ones_own_is_used_alone():
    before = torch.get_rng_state()
    draws = [in_mode(torch.randn)(9, generator=torch.Generator().manual_seed(n)) for n in (1, 1, 2)]
    assert torch.equal(draws[0], draws[1])
    assert not torch.equal(draws[0], draws[2])
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("weights", [[0.0, 0.0], [1.0, -1.0, 1.0], [1.0, float("nan")]])
def test_weights_that_are_no_distribution_are_refused(weights):
    with pytest.raises(RuntimeError, match="weights must be finite"):
        in_mode(torch.multinomial)(torch.tensor(weights), 1)
