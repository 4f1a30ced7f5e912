"""Checks a GPU: the conformance suite, fingerprints beside the CPU's, and speed beside the peers'.

It runs from the bundle that tools/gpu-check makes, and ends with status 1 if any check fails.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import burgers
import fashion
from common import Setting, print_table
from headline import print_times
from softmax_peers import GENERAL_PEERS

# Every objective is in the conformance suite. These are larger, and go through the command.
FITS = [
    "--objective=multi:softprob --max-iter=10",
    "--objective=multi:softprob --max-iter=10 --dtype=f32",
    "--objective=count:poisson --l1=100",
    "--objective=multi:softprob --max-iter=5 --hidden=40,20",
    "--objective=reg:squarederror --max-iter=5 --hidden=40 --activation=relu --dtype=f32",
]


def write_classes(rows: int, columns: int) -> list[Path]:
    """Features, ten classes that depend on them, and a point at which to evaluate."""
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, (rows, columns))
    parameters = random.normal(0, 0.05, (10, columns + 1))
    margins = (x - 0.5) @ parameters[:, :-1].T
    y = (4 * margins + random.gumbel(size=margins.shape)).argmax(axis=1)
    files = [Path(name) for name in ("x.npy", "y.npy", "parameters.npy")]
    for file, array in zip(files, (x, y, parameters), strict=True):
        np.save(file, array)
    return files


def conformance(setting: Setting) -> None:
    command: list[Any] = [setting.build / "tests/conformance_tests", "--gtest_brief=1"]
    subprocess.run(command, env=os.environ | {"SAMEBITS_TEST_DEVICE": setting.device}, check=True)


def fit_results(setting: Setting, options: str, device: str) -> list[bytes]:
    """The model file, and what it predicts on the device and where there is no plug-in."""
    command, chosen = setting.build / "samebits", f"--device={device}"
    fit: list[Any] = [command, "fit", "x.npy", "--labels=y.npy", "--model=model", "--json", chosen]
    summary = json.loads(subprocess.check_output([*fit, *options.split()]))
    if summary["device"] != device.removesuffix(":0"):
        sys.exit(f"the fit ran on {summary['device']}")
    predict: list[Any] = [command, "predict", "model", "x.npy"]
    return [
        Path("model").read_bytes(),
        subprocess.check_output([*predict, chosen]),
        subprocess.check_output(predict, env=os.environ | {"SAMEBITS_PLUGINS": ""}),
    ]


def burgers_results(setting: Setting, options: str, device: str) -> list[bytes]:
    command: list[Any] = [setting.build / "examples/burgers_example", options, "30", "1000", device]
    subprocess.check_output(command)
    return [Path("burgers.csv").read_bytes()]


def fingerprints(setting: Setting) -> None:
    write_classes(5000, 70)
    runs = [(fit_results, "samebits fit", options) for options in FITS]
    runs += [(burgers_results, "burgers_example", update) for update in ("lbfgs", "ssbroyden")]
    rows = [["Run", "Beside the CPU's"]]
    for results, name, options in runs:
        same = results(setting, options, setting.device) == results(setting, options, "cpu")
        rows.append([f"`{name} {options}`", "the same bits" if same else "DIFFERENT"])
    print_table("Model files and predictions", rows)
    if any(verdict == "DIFFERENT" for _, verdict in rows):
        sys.exit(f"{setting.device} gives other bits than the CPU")


def softmax(setting: Setting) -> None:
    print_times(fashion.time_gradient(write_classes(60_000, 784), 0, GENERAL_PEERS, setting))


def residuals(setting: Setting) -> None:
    print_times(burgers.evaluation(setting))


def passes(step: Callable[[Setting], None], setting: Setting) -> bool:
    """A failure does not end the run: time on a GPU is scarce."""
    try:
        step(setting)
    except (subprocess.SubprocessError, OSError, ValueError, SystemExit) as failure:
        print(f"FAILED: {step.__name__}: {failure}", flush=True)
        return False
    return True


def main(bundle: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    parser.add_argument("--no-benchmarks", action="store_true", help="needs no PyTorch or JAX")
    options = parser.parse_args()
    setting = Setting(bundle, Path(), len(os.sched_getaffinity(0)), options.device)
    os.environ["SAMEBITS_PLUGINS"] = str(bundle)
    steps = [conformance, fingerprints]
    if not options.no_benchmarks:
        steps += [softmax, residuals, burgers.iteration]
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # SYCL compiles the kernels as they are needed. Each process can reuse the others' work.
        os.environ.update(SYCL_CACHE_PERSISTENT="1", SYCL_CACHE_DIR=folder)
        failures = sum(not passes(step, setting) for step in steps)
    print(f"\n{failures} of {len(steps)} steps failed, in {time.perf_counter() - start:.0f} s")
    sys.exit(failures > 0)
