"""Elementary and special functions on one thread, beside SLEEF's."""

from dataclasses import replace

from common import Setting
from results import OURS, Row, Target
from serving import DTYPES
from turns import Contest, print_contests, time_all


def contests(names: list[str], setting: Setting) -> list[Contest]:
    program = setting.build / "benchmarks/functions_benchmark"
    return [
        Contest(Row(name, dtype, Target(1)), {n: [program, n, name] for n in (OURS, "SLEEF")}, 3)
        for name in names
        for dtype in DTYPES
    ]


def run(setting: Setting) -> list[Row]:
    return time_all(contests(["exp", "log", "tanh", "sin"], setting), replace(setting, threads=1))


def special(setting: Setting) -> None:
    """SLEEF has none of the others."""
    each = contests(["erf", "erfc", "lgamma", "cbrt"], setting)
    print_contests("Special functions", each, replace(setting, threads=1))
