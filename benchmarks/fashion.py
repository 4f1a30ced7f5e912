"""Softmax regression on Fashion-MNIST: one evaluation beside the peers, and whole fits."""

import gzip
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from common import Setting, print_table, run_fit
from softmax_peers import PEERS
from turns import compare

HERE = Path(__file__).parent
FASHION = Path("/usr/share/datasets/fashion-mnist")


def write_fashion(folder: Path) -> list[Path]:
    """The pixels over 255, the labels, and a point at which to evaluate."""

    def read(name: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, -1, header)

    files = [folder / name for name in ("x.npy", "y.npy", "parameters.npy")]
    np.save(files[0], read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784) / 255)
    np.save(files[1], read("train-labels-idx1-ubyte.gz", 8))
    np.save(files[2], np.random.default_rng(0).normal(0, 0.05, (10, 785)))
    return files


def evaluation_table(title: str, files: list[Path], peers: list[str], setting: Setting) -> None:
    commands: dict[str, list[Any]] = {
        "samebits": [setting.build / "benchmarks/softmax_benchmark", *files]
    }
    commands |= {peer: [sys.executable, HERE / "softmax_peers.py", peer, *files] for peer in peers}
    compare(f"One softmax loss and gradient on {title}", commands, setting.threads, setting.device)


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
        evaluation_table("Fashion-MNIST", write_fashion(Path(folder)), list(PEERS), setting)


def fits(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as folder:
        fashion_table(setting.build, write_fashion(Path(folder)), setting.threads)
