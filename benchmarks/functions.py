"""Elementary functions on one thread, beside SLEEF's."""

from dataclasses import replace

from common import Setting
from results import OURS, Row, Target
from serving import DTYPES
from turns import Contest, time_all


def run(setting: Setting) -> list[Row]:
    program = setting.build / "benchmarks/functions_benchmark"
    contests = [
        Contest(Row(name, dtype, Target(1)), {n: [program, n, name] for n in (OURS, "SLEEF")}, 3)
        for name in ("exp", "log", "tanh", "sin")
        for dtype in DTYPES
    ]
    return time_all(contests, replace(setting, threads=1))
