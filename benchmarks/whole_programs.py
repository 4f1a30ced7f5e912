"""The JAX programs of tests/jax/programs.py, under `samebits.jax.jit` and under `jax.jit`.

Usage, to serve one library: whole_programs.py PROGRAM LIBRARY THREADS
"""

import runpy
import signal
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE
from typing import Any, NamedTuple

import numpy as np

from common import Setting, print_table
from results import OURS
from serving import serve, start_jax
from turns import TURN, check_agreement, take_turn

PEER = "JAX"
ROUNDS = 5
ONE_CALL = 1e-9  # A turn lasts for at least one.


class Figures(NamedTuple):
    first_call: float
    call: float
    peak_mb: float


def definitions() -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).parents[1] / "tests/jax/programs.py"))


def peak_mb(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def time_program(name: str, threads: int) -> dict[str, Figures]:
    """For each library, in a new process. The time of a call is the median."""
    servers, firsts, replies = {}, {}, {}
    seconds: dict[str, list[float]] = {OURS: [], PEER: []}
    with ExitStack() as stack:
        for library in seconds:
            command = [sys.executable, __file__, name, library, str(threads)]
            server = subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True)
            servers[library] = stack.enter_context(server)
            stack.callback(server.send_signal, signal.SIGCONT)
            firsts[library] = take_turn(server, ONE_CALL)["seconds"][0]
        for _ in range(ROUNDS):
            for library, server in servers.items():
                replies[library] = take_turn(server, TURN)
                seconds[library] += replies[library]["seconds"]
        peaks = {library: peak_mb(server.pid) for library, server in servers.items()}
    check_agreement(replies, "f32" if name.endswith("_adam") else "f64")
    return {k: Figures(firsts[k], statistics.median(seconds[k]), peaks[k]) for k in seconds}


def run(setting: Setting) -> None:
    rows = [["Program", OURS, PEER, "Ratio", "First calls", "Peak memory"]]
    ratios = []
    for name in definitions()["PROGRAMS"]:
        if setting.rows in name:
            ours, theirs = time_program(name, setting.threads).values()
            ratios.append(theirs.call / ours.call)
            calls = [f"{each.call * 1e3:.2f} ms" for each in (ours, theirs)]
            firsts = f"{ours.first_call:.2f} s, {theirs.first_call:.2f} s"
            peaks = f"{ours.peak_mb:.0f} MB, {theirs.peak_mb:.0f} MB"
            rows.append([name, *calls, f"{ratios[-1]:.2f}", firsts, peaks])
    if ratios:
        rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios):.2f}", "", ""])
    print_table("JAX programs, unchanged", rows)


def main() -> None:
    name, library, threads = sys.argv[1:]
    jax = start_jax("cpu")

    import samebits as sb
    import samebits.jax

    function, args = definitions()["PROGRAMS"][name]()
    args = jax.block_until_ready(jax.device_put(args))
    compiled = (samebits.jax.jit if library == OURS else jax.jit)(function)

    def evaluate() -> tuple[float, Any]:
        leaves = jax.block_until_ready(jax.tree.leaves(compiled(*args)))
        return np.asarray(leaves[0]).flat[-1], np.asarray(leaves[-1])

    with sb.using(threads=int(threads)):
        serve(evaluate)


if __name__ == "__main__":
    main()
