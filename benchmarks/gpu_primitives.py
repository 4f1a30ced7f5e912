"""Single operations on a GPU, beside PyTorch's, which call cuBLAS, cuSOLVER and CUB."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from common import Setting, print_table
from headline import duration
from serving import DTYPES, Array, peers_device

PRODUCTS = [
    (1024,) * 3,
    (2048,) * 3,
    (4096,) * 3,
    (8192,) * 3,
    (32768, 1024, 784),
    (784, 1024, 32768),
]


class Case(NamedTuple):
    title: str
    operands: list[Array]
    ours: Callable[..., Any]
    theirs: Callable[..., Any] | None = None  # Unless it is the same.
    flops: int = 0


def seconds_of(call: Callable[[], Any], wait: Callable[[], Any]) -> float:
    """The median of five runs of about 20 ms, each of which ends with one wait."""
    times: list[float] = []
    for _ in range(7):
        count = 1 if len(times) < 2 else max(1, round(0.02 / times[-1]))
        before = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        times.append((time.perf_counter() - before) / count)
    return statistics.median(times[2:])


def compare(title: str, cases: Iterator[Case], setting: Setting) -> None:
    import torch

    import samebits as sb

    torch.backends.cuda.matmul.allow_tf32 = False
    device = peers_device(setting.device)
    rows = [["Work", "samebits", "PyTorch", "Ratio", "TFLOP/s"]]
    with sb.using(device=setting.device):
        on_device = sb.compile(lambda x: x)
        our_mark, their_mark = on_device(np.zeros(1)), torch.zeros(1, device=device)
        for name, operands, function, peer, flops in cases:
            call = partial(sb.compile(function), *map(on_device, operands))
            ours = seconds_of(call, our_mark.item)
            call = partial(peer or function, *(torch.tensor(x, device=device) for x in operands))
            theirs = seconds_of(call, their_mark.item)
            rate = f"{flops / ours / 1e12:.1f}" if flops else ""
            rows.append([name, duration(ours), duration(theirs), f"{theirs / ours:.2f}", rate])
    print_table(title, rows)


def products(setting: Setting) -> None:
    def cases() -> Iterator[Case]:
        random = np.random.default_rng(0)
        for name, dtype in DTYPES.items():
            for m, n, k in np.array(PRODUCTS) // setting.shrink:
                operands = [random.random(shape, dtype) - 0.5 for shape in ((m, k), (k, n))]
                title = f"{m} x {k} times {k} x {n}, {name}"
                yield Case(title, operands, lambda a, b: a @ b, flops=2 * int(m * n * k))

    compare("Matrix products, without TF32", cases(), setting)


def others(setting: Setting) -> None:
    import torch

    import samebits as sb

    def cases() -> Iterator[Case]:
        random = np.random.default_rng(0)
        count, side = 2**24 // setting.shrink, 2048 // setting.shrink
        x = random.normal(size=count)
        yield Case("2x + y, f64", [x, x], lambda a, b: 2 * a + b, lambda a, b: b.add(a, alpha=2))
        yield Case("tanh, f32", [x.astype(np.float32)], sb.tanh, torch.tanh)
        yield Case("sum", [x], sb.sum, torch.sum)
        yield Case("cumsum", [x], sb.cumsum, lambda a: a.cumsum(0))
        yield Case("argsort", [x], sb.argsort, lambda a: a.argsort(stable=True))
        yield Case(
            "scatter to a sixteenth as many places",
            [x[::16].copy(), random.integers(count // 16, size=count, dtype=np.int32), x],
            lambda to, places, terms: to.at[places].add(terms),
            lambda to, places, terms: to.index_put((places,), terms, accumulate=True),
        )
        for shape in ((side, side), (count // 16, 3, 3)):
            a = random.normal(size=shape)
            name = " x ".join(map(str, shape))
            positive = a @ a.mT + np.eye(shape[-1])
            yield Case(f"cholesky, {name}", [positive], sb.cholesky, torch.linalg.cholesky)
            yield Case(f"solve, {name}", [a, a[..., :1].copy()], sb.solve, torch.linalg.solve)
        yield Case(f"products, {name}", [a, a], lambda a, b: a @ b)

    compare("Other operations, on 16,777,216 numbers unless a shape is given", cases(), setting)
