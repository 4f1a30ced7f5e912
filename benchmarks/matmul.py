"""Square matrix products, beside NumPy's OpenBLAS and PyTorch's MKL.

Usage, to serve one library: matmul.py LIBRARY SIZE DTYPE THREADS DEVICE
"""

import sys
from typing import Any

import numpy as np

from common import Setting
from results import OURS, Row, Target
from serving import DTYPES, Array, serve
from turns import Contest, time_all

ROUNDS = {256: 5, 512: 5, 1024: 5, 2048: 5, 4096: 3}  # By size.


def ours(a: Array, b: Array, threads: int) -> None:
    import samebits as sb

    product = sb.compile(sb.matmul)
    with sb.using(threads=threads):
        serve(lambda: (0, np.asarray(product(a, b))))


def openblas(a: Array, b: Array, threads: int) -> None:
    """It has a thread for each core of the affinity mask, which run.py sets."""
    out = np.empty_like(a)
    serve(lambda: (0, np.matmul(a, b, out=out)))


def mkl(a: Array, b: Array, threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
    left, right = torch.tensor(a), torch.tensor(b)
    out = torch.empty_like(left)
    serve(lambda: (0, torch.mm(left, right, out=out)))


LIBRARIES = {OURS: ours, "OpenBLAS": openblas, "MKL": mkl}


def contest(size: int, dtype: str) -> Contest:
    commands: dict[str, list[Any]] = {n: [sys.executable, __file__, n, size] for n in LIBRARIES}
    return Contest(Row(f"matmul {size}", dtype, Target(0.9), size**3), commands, ROUNDS[size])


def run(setting: Setting) -> list[Row]:
    return time_all([contest(size, dtype) for size in ROUNDS for dtype in DTYPES], setting)


def main() -> None:
    library, size, dtype, threads, _ = sys.argv[1:]
    a, b = np.random.default_rng(0).random((2, int(size), int(size)), DTYPES[dtype]) - 0.5
    LIBRARIES[library](a, b, int(threads))


if __name__ == "__main__":
    main()
