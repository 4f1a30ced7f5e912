"""Random draws, from Threefry-2x32 of a key for each operation and each element's place."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ..._core import Node, ops
from ..._lowering.nodes import Shape, apply, constant, convert, reshape
from .._symbols import Symbol, numpy_dtype, symbol
from .._table import new_key, raise_if, rule
from .creation import numbered

_GAMMA_TRIALS = 12  # Each succeeds 19 times in 20, so all fail less than once in 10**15.


def _bits(shape: Shape) -> Node:
    return apply("threefry", new_key(), reshape(convert(numbered(math.prod(shape)), "u8"), shape))


def _digits(dtype: Any) -> int:
    """The bits of a whole number, from 0 up, that the dtype holds exactly."""
    numpy_dtype(dtype)
    if dtype.is_floating_point:
        return 24 if dtype == torch.float32 else 53
    return 1 if dtype == torch.bool else int(torch.iinfo(dtype).max).bit_length()


def _unit(shape: Shape, dtype: Any, is_open: bool = False) -> Any:
    """Uniform in [0, 1). If it is open, it is never 0, and is symmetric about a half."""
    digits = _digits(dtype)
    whole = convert(apply("shift_right", _bits(shape), 64 - digits), "i4" if digits < 32 else "i8")
    whole = apply("bit_or", whole, 1) if is_open else whole
    return symbol(apply("multiply", convert(whole, numpy_dtype(dtype)), math.ldexp(1, -digits)))


def _standard_normal(shape: Shape, dtype: Any) -> Any:
    return torch.erfinv(2 * _unit(shape, dtype, is_open=True) - 1) * math.sqrt(2)


def _made(draw: Callable[..., Any], shape: Shape, *, dtype: Any = None, **_: Any) -> Any:
    return draw(shape, dtype or torch.get_default_dtype())


def _made_like(draw: Callable[..., Any], x: Symbol, *, dtype: Any = None, **_: Any) -> Any:
    return draw(x.shape, dtype or x.dtype)


for _name, _draw in (("rand", _unit), ("randn", _standard_normal)):
    rule(_name)(partial(_made, _draw))
    rule(f"{_name}_like")(partial(_made_like, _draw))


def _whole_numbers(shape: Shape, dtype: Any, low: int, high: int | None) -> Node:
    high = 2 ** _digits(dtype) if high is None else high
    if low >= high:
        raise RuntimeError(f"the least random integer, {low}, is not below the limit, {high}")
    bits = _bits(shape)
    if high - low < 2**64:
        bits = apply("remainder", bits, constant(high - low, "u8"))
    return convert(apply("add", convert(bits, "i8"), constant(low, "i8")), numpy_dtype(dtype))


@rule("randint")
def _randint(*arguments: Any, dtype: Any = None, **_: Any) -> Node:
    *limits, shape = arguments
    low, high = (0, *limits)[-2:]
    return _whole_numbers(shape, dtype or torch.int64, low, high)


@rule("randint_like", "random")
def _randint_like(x: Symbol, *limits: Any, dtype: Any = None, **_: Any) -> Node:
    low, high = (0, *limits)[-2:] if limits else (0, None)
    return _whole_numbers(x.shape, dtype or x.dtype, low, high)


@rule("randperm")
def _permutation(count: int, *, dtype: Any = None, **_: Any) -> Node:
    return convert(ops.argsort(_bits([count]), 0, False), numpy_dtype(dtype or torch.int64))


@rule("uniform")
def _uniform(x: Symbol, low: float = 0, high: float = 1, **_: Any) -> Any:
    if low > high:
        raise RuntimeError(f"uniform_ expects from <= to, but found from={low} and to={high}")
    drawn = _unit(x.shape, x.dtype) * (high - low) + low
    return torch.where(drawn < high, drawn, low)  # Rounding may reach the open end.


@rule("normal")
def _normal(mean: Any = 0, deviation: Any = 1, shape: Any = None, **options: Any) -> Any:
    tensors = [x for x in (mean, deviation) if isinstance(x, Symbol)]
    if tensors:
        shape = torch.broadcast_shapes(*(x.shape for x in tensors))
        options = {"dtype": tensors[0].dtype}
    if isinstance(deviation, Symbol):
        raise_if(deviation.lt(0).node, RuntimeError, "a standard deviation is negative")
    elif deviation < 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {deviation}")
    return _made(_standard_normal, shape, **options) * deviation + mean


@rule("normal_functional")
def _normal_like(x: Symbol, mean: float = 0, deviation: float = 1, **_: Any) -> Any:
    return _normal(mean, deviation, x.shape, dtype=x.dtype)


@rule("log_normal")
def _log_normal(x: Symbol, mean: float = 1, deviation: float = 2, **_: Any) -> Any:
    return _normal_like(x, mean, deviation).exp()


@rule("exponential")
def _exponential(x: Symbol, rate: float = 1, **_: Any) -> Any:
    return _unit(x.shape, x.dtype, is_open=True).log() / -rate


@rule("cauchy")
def _cauchy(x: Symbol, median: float = 0, scale: float = 1, **_: Any) -> Any:
    return torch.tan((_unit(x.shape, x.dtype, is_open=True) - 0.5) * math.pi) * scale + median


@rule("geometric")
def _geometric(x: Symbol, p: float, **_: Any) -> Any:
    miss = torch.full((), -p, dtype=torch.float64).log1p()
    return (_unit(x.shape, torch.float64, is_open=True).log() / miss).ceil().to(x.dtype)


@rule("_standard_gamma")
def _gamma(shape: Symbol, generator: Any = None) -> Any:
    """By rejection (Marsaglia and Tsang, 2000). A shape below 1 is raised by 1 and scaled back."""
    wide = shape.double()
    d = wide + (wide < 1) - 1 / 3
    drawn = d
    for _ in range(_GAMMA_TRIALS):
        x = _standard_normal(shape.shape, torch.float64)
        v = (1 + x * (9 * d).rsqrt()) ** 3
        is_taken = -_exponential(wide) < x * x / 2 + d * (1 - v + v.log())
        drawn = torch.where(is_taken, d * v, drawn)
    drawn = drawn * torch.where(wide < 1, (-_exponential(wide) / wide).exp(), 1)
    return drawn.to(shape.dtype).clamp(min=torch.finfo(shape.dtype).tiny)


@rule("_sample_dirichlet")
def _dirichlet(concentrations: Symbol, generator: Any = None) -> Any:
    drawn, limits = _gamma(concentrations.double()), torch.finfo(concentrations.dtype)
    shares = (drawn / drawn.sum(-1, keepdim=True)).to(concentrations.dtype)
    return shares.clamp(limits.tiny, 1 - limits.eps / 2)


@rule("bernoulli")
def _bernoulli(x: Symbol, p: Any = None, **_: Any) -> Any:
    p = x if p is None else p
    if isinstance(p, Symbol):
        raise_if((~(p.ge(0) & p.le(1))).node, RuntimeError, "a probability is not in [0, 1]")
    elif not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={p}")
    is_wide = isinstance(p, Symbol) and p.dtype == torch.float64
    return (_unit(x.shape, torch.float64 if is_wide else torch.float32) < p).to(x.dtype)


@rule("bernoulli_.float")
def _fill_with_bernoulli(x: Symbol, p: float = 0.5, **_: Any) -> Any:
    return x.copy_(_bernoulli(x, p))


@rule("native_dropout")
def _dropout(x: Symbol, p: float, train: bool | None) -> tuple[Any, Any]:
    """With the bits of the dropout that is not compiled."""
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = _bernoulli(x, 1 - p)
    return x * (kept / (1 - p) if p < 1 else kept), kept.bool()


@rule("multinomial")
def _multinomial(weights: Symbol, count: int, replacement: bool = False, **_: Any) -> Any:
    totals = weights.sum(-1)
    is_wrong = weights.lt(0).any() | ~(totals.isfinite() & (totals > 0)).all()
    raise_if(is_wrong.node, RuntimeError, "the weights must be finite, 0 or more, and not all 0")
    if not replacement:  # A race of exponential clocks (Efraimidis and Spirakis, 2006).
        return (weights / _exponential(weights)).topk(count).indices
    running = weights.double().cumsum(-1).cummax(-1).values  # Rounding must not make it fall.
    targets = _unit([*weights.shape[:-1], count], torch.float64) * running[..., -1:]
    found = torch.zeros_like(targets, dtype=torch.int64)
    for bit in reversed(range((weights.shape[-1] - 1).bit_length())):
        further = (found + 2**bit).clamp(max=weights.shape[-1] - 1)
        found = torch.where(running.gather(-1, further - 1) <= targets, further, found)
    return found
