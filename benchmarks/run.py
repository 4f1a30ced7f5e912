"""Runs samebits beside its peers and prints the tables of docs/benchmarks.md."""

import argparse
import json
import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

import burgers
import dot
import fashion
import network
import overhead
import package
import reading
import sharing
import sparse
import tables
from common import Setting

BENCHMARKS = {
    "evaluation": fashion.evaluation,
    "fashion": fashion.fits,
    "overhead": overhead.run,
    "tables": tables.run,
    "network": network.run,
    "dot": dot.run,
    "residual": burgers.evaluation,
    "iteration": burgers.iteration,
    "burgers": burgers.training,
    "reading": reading.run,
    "sparse": sparse.run,
    "memory": sharing.memory,
    "ranks": sharing.ranks,
    "traffic": sharing.traffic,
    "calls": package.tiny_calls,
    "estimator": package.small_fit,
}
NEED_DATA = {"tables", "network", "burgers", "estimator"}


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (s.partition(":") for s in lines)}
    return f"{facts.get('model name', platform.machine())} (family {facts.get('cpu family')})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(BENCHMARKS)}; by default all")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    if unknown := sorted(set(options.names) - set(BENCHMARKS)):
        parser.error(f"there is no benchmark named {unknown[0]}")
    data = Path(os.environ.get("SAMEBITS_DATA", "../shared/data"))
    setting = Setting(options.build, data, options.threads)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: setting.threads])

    info = json.loads(subprocess.check_output([setting.build / "samebits", "info", "--json"]))
    peers = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "jax", "torch"))
    print(f"{processor()}, {info['isas'][0]}, {setting.threads} threads; {peers}")
    for name in options.names or BENCHMARKS:
        if name in NEED_DATA and not data.is_dir():
            print(f"\nSkipped {name}: {data} is absent. Set SAMEBITS_DATA.")
        else:
            BENCHMARKS[name](setting)


if __name__ == "__main__":
    main()
