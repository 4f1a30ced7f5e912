"""Sorting and running sums on one thread, beside NumPy's.

Usage, to serve one library: sequences.py LIBRARY FUNCTION SIZE DTYPE THREADS DEVICE
"""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from common import Setting
from results import OURS, Row, Target
from serving import DTYPES, serve
from turns import Contest, print_contests

# Ours keep the order of equal elements. In a sort of plain numbers that is of no account.
NUMPY: dict[str, Any] = {
    "sort": np.sort,
    "argsort": partial(np.argsort, kind="stable"),
    "cumsum": np.cumsum,
}


def contest(name: str, size: int, dtype: str) -> Contest:
    commands: dict[str, list[Any]] = {
        library: [sys.executable, __file__, library, name, size] for library in (OURS, "NumPy")
    }
    return Contest(Row(f"{name} of {size:,}", dtype, Target(1)), commands, 3)


def run(setting: Setting) -> None:
    sizes = 10_000, 1_000_000
    contests = [contest(name, size, dtype) for name in NUMPY for size in sizes for dtype in DTYPES]
    print_contests("Sorting and running sums", contests, replace(setting, threads=1))


def main() -> None:
    import samebits as sb

    library, name, size, dtype, threads, _ = sys.argv[1:]
    x = np.random.default_rng(0).normal(size=int(size)).astype(DTYPES[dtype])
    function = sb.compile(getattr(sb, name)) if library == OURS else NUMPY[name]
    with sb.using(threads=int(threads)):
        serve(lambda: (0, np.asarray(function(x))))


if __name__ == "__main__":
    main()
