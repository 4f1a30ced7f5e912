"""Runs samebits beside its peers and prints the tables of docs/benchmarks.md."""

import argparse
import gzip
import json
import math
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from softmax_peers import PEERS

HERE = Path(__file__).parent
FASHION = Path("/usr/share/datasets/fashion-mnist")
TABLES = [
    ("breast_cancer", "diagnosis", "binary:logistic"),
    ("letter", "lettr", "multi:softprob"),
    ("shuttle", "Class", "multi:softprob"),
    ("diamonds", "cut", "multi:softprob"),
]
ROUNDS = 5
EVALUATIONS_PER_ROUND = 6


def print_table(title: str, rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(row) + " |", flush=True)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    return f"{facts.get('model name', platform.machine())} (family {facts.get('cpu family')})"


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


def run_fit(build: Path, *arguments: Any) -> dict[str, Any]:
    """The command's JSON, with its wall time and its peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        peak = Path(folder) / "peak"
        # A child of this process would count this process's memory in its peak.
        measure = ["time", "--format=%M", f"--output={peak}"]
        command: list[Any] = [
            build / "samebits",
            "fit",
            *arguments,
            "--json",
            f"--model={folder}/model",
        ]
        before = time.perf_counter()
        result: dict[str, Any] = json.loads(subprocess.check_output([*measure, *command]))
        wall = time.perf_counter() - before
        return result | {"wall": wall, "peak_mb": int(peak.read_text()) * 1024 / 1e6}


def fashion_table(build: Path, files: list[Path], threads: int) -> None:
    rows = [["Options", "Status", "Evaluations", "Loss", "Time", "Peak memory"]]
    for options in ("--precondition none --max-iter 100", "--dtype f64", "--dtype f32"):
        data = [files[0], "--labels", files[1], "--objective=multi:softprob"]
        fit = run_fit(build, *data, f"--threads={threads}", *options.split())
        figures = [f"{fit['loss']:.12g}", f"{fit['wall']:.1f} s", f"{fit['peak_mb']:.0f} MB"]
        rows.append([f"`{options}`", fit["status"], str(fit["evaluations"]), *figures])
    print_table("`samebits fit` on Fashion-MNIST", rows)


def newton_cholesky(path: Path, target: str) -> tuple[float, float]:
    """scikit-learn's seconds without reading the file, and the loss of its weights."""
    import pandas
    from scipy.special import logsumexp
    from sklearn.linear_model import LogisticRegression

    frame = pandas.read_csv(path)
    y = np.unique(frame.pop(target), return_inverse=True)[1]
    x = pandas.get_dummies(frame).to_numpy(float)
    model = LogisticRegression(solver="newton-cholesky", tol=1e-8, max_iter=1000)
    seconds = []
    for _ in range(3):
        before = time.perf_counter()
        model.fit(x, y)
        seconds.append(time.perf_counter() - before)
    z = model.decision_function(x)
    if z.ndim == 1:
        z = np.column_stack([np.zeros_like(z), z])
    losses = logsumexp(z, axis=1) - z[np.arange(len(y)), y]
    return min(seconds), (losses.sum() + np.square(model.coef_).sum() / 2) / len(y)


def optimum_table(build: Path, data: Path, threads: int) -> None:
    rows = [["Table", "Evaluations", "samebits", "newton-cholesky", "Ratio", "Its loss / ours - 1"]]
    for name, target, objective in TABLES:
        path = data / "tables" / f"{name}.csv"
        options = [f"--target={target}", f"--objective={objective}", f"--threads={threads}"]
        fit = min((run_fit(build, path, *options) for _ in range(3)), key=lambda f: f["wall"])
        peer, loss = newton_cholesky(path, target)
        times = [f"{fit['wall']:.3f} s", f"{peer:.3f} s", f"{peer / fit['wall']:.1f}"]
        rows.append([name, str(fit["evaluations"]), *times, f"{loss / fit['loss'] - 1:.0e}"])
        time.sleep(0.3)
    print_table("To the optimum, on unscaled tables", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    build, threads = options.build, options.threads
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])

    isa = json.loads(subprocess.check_output([build / "samebits", "info", "--json"]))["isas"][0]
    peers = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "jax", "torch"))
    print(f"{processor()}, {isa}, {threads} threads; {peers}")
    with tempfile.TemporaryDirectory() as folder:
        files = write_fashion(Path(folder))
        evaluation_table(build, files, threads)
        fashion_table(build, files, threads)
    data = Path(os.environ.get("SAMEBITS_DATA", "../shared/data"))
    if data.is_dir():
        optimum_table(build, data, threads)
    else:
        print(f"\nSkipped the tables: {data} is absent. Set SAMEBITS_DATA.")


if __name__ == "__main__":
    main()
