"""Softmax regression on Fashion-MNIST: one evaluation beside the peers, and whole fits."""

import gzip
import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from common import Setting, print_table, run_fit
from softmax_peers import PEERS

HERE = Path(__file__).parent
FASHION = Path("/usr/share/datasets/fashion-mnist")
ROUNDS = 5
EVALUATIONS_PER_ROUND = 6


def write_fashion(folder: Path) -> list[Path]:
    """The pixels over 255, the labels, and a point at which to evaluate."""

    def read(name: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, -1, header)

    files = [folder / name for name in ("x.npy", "y.npy", "parameters.npy")]
    np.save(files[0], read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784) / 255)
    np.save(files[1], read("train-labels-idx1-ubyte.gz", 8))
    np.save(files[2], np.random.default_rng(0).normal(0, 0.05, (10, 785)))
    return files


def time_evaluations(build: Path, files: list[Path], dtype: str, threads: int) -> dict[str, float]:
    """Median seconds by library. They take turns, so that a noisy moment falls on all of them."""
    commands: dict[str, list[Any]] = {"samebits": [build / "benchmarks/softmax_benchmark"]}
    commands |= {peer: [sys.executable, HERE / "softmax_peers.py", peer] for peer in PEERS}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    replies = {}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(
                subprocess.Popen(
                    [*command, *files, dtype, str(threads)],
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


def evaluation_table(build: Path, files: list[Path], threads: int) -> None:
    rows = [["dtype", "samebits", *PEERS, "Fastest peer / samebits"]]
    for dtype in ("f64", "f32"):
        times = time_evaluations(build, files, dtype, threads)
        ratio = min(times[peer] for peer in PEERS) / times["samebits"]
        rows.append([dtype, *(f"{1000 * t:.1f} ms" for t in times.values()), f"{ratio:.1f}"])
    print_table("One softmax loss and gradient on Fashion-MNIST", rows)


def fashion_table(build: Path, files: list[Path], threads: int) -> None:
    rows = [["Options", "Status", "Evaluations", "Loss", "Time", "Peak memory"]]
    for options in ("--precondition none --max-iter 100", "--dtype f64", "--dtype f32"):
        data = [files[0], "--labels", files[1], "--objective=multi:softprob"]
        fit = run_fit(build, *data, f"--threads={threads}", *options.split())
        figures = [f"{fit['loss']:.12g}", f"{fit['wall']:.1f} s", f"{fit['peak_mb']:.0f} MB"]
        rows.append([f"`{options}`", fit["status"], str(fit["evaluations"]), *figures])
    print_table("`samebits fit` on Fashion-MNIST", rows)


def evaluation(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as folder:
        evaluation_table(setting.build, write_fashion(Path(folder)), setting.threads)


def fits(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fashion_table(setting.build, write_fashion(Path(folder)), setting.threads)
