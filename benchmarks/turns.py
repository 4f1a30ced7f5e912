"""Times a loss and gradient in several libraries, each in a process of its own.

One library's idle threads then cannot slow another. serve.h is `serve` for ours.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from numpy.typing import NDArray

from common import print_table

Array = NDArray[Any]
Evaluate = Callable[[], tuple[float, Any]]  # The gradient may stay on its device.

ROUNDS = 5
EVALUATIONS_PER_ROUND = 6


def start_jax(device: str) -> Any:
    """It sizes its thread pool by the affinity mask, which run.py sets."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The others need the GPU too.
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")  # Otherwise f32 is TF32 on a GPU.
    jax.config.update("jax_platforms", peers_device(device))
    return jax


def flat_gradient(loss: Callable[..., Any]) -> Callable[..., tuple[Any, Any]]:
    """JAX's `value_and_grad`, with the gradient as one vector."""
    import jax

    def both(*arguments: Any) -> tuple[Any, Any]:
        value, gradient = jax.value_and_grad(loss)(*arguments)
        return value, jax.numpy.concatenate([part.ravel() for part in jax.tree.leaves(gradient)])

    return both


def peers_device(device: str) -> str:
    """They have no SYCL."""
    return "cuda" if device.startswith("cuda") else "cpu"


def serve(evaluate: Evaluate) -> None:
    for line in sys.stdin:
        seconds = []
        for _ in range(int(line)):
            before = time.perf_counter()
            loss, gradient = evaluate()
            seconds.append(time.perf_counter() - before)
        length = float((gradient**2).sum())
        print(json.dumps({"seconds": seconds, "loss": float(loss), "gradient": length}), flush=True)


def time_in_turns(
    commands: dict[str, list[Any]], dtype: str, threads: int, device: str
) -> dict[str, float]:
    """Median seconds by library. They take turns, so that a noisy moment falls on all of them."""
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    replies = {}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(
                subprocess.Popen(
                    [*command, dtype, str(threads), device],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for name, command in commands.items()
        }
        for turn in range(ROUNDS + 1):
            for name, server in servers.items():
                assert server.stdout
                print(EVALUATIONS_PER_ROUND, file=server.stdin, flush=True)
                replies[name] = json.loads(server.stdout.readline())
                if turn > 0:  # The first round compiles and warms up.
                    seconds[name] += replies[name]["seconds"]
                time.sleep(0.3)  # Its threads stop spinning.
    for name, reply in replies.items():
        for figure in ("loss", "gradient"):
            ours = replies["samebits"][figure]
            if not math.isclose(reply[figure], ours, rel_tol=1e-10 if dtype == "f64" else 1e-3):
                sys.exit(f"{name} gives another {figure} than samebits: {reply[figure]}, {ours}")
    return {name: statistics.median(times) for name, times in seconds.items()}


def compare(title: str, commands: dict[str, list[Any]], threads: int, device: str = "cpu") -> None:
    """The first command is ours. Each is also given the dtype, the threads and the device."""
    rows = [["dtype", *commands, "Fastest peer / samebits"]]
    for dtype in ("f64", "f32"):
        ours, *peers = times = list(time_in_turns(commands, dtype, threads, device).values())
        rows.append([dtype, *(f"{1000 * t:.3g} ms" for t in times), f"{min(peers) / ours:.1f}"])
    print_table(title, rows)
