"""Checks a GPU: the conformance suite, fingerprints beside the CPU's, and speed beside the peers'.

It runs from the bundle that tools/gpu-check makes. Time on a GPU is scarce, so each step has a
limit, and a failure does not end the run. The status is 1 if any step failed.
"""

import argparse
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpu_steps import BENCHMARKS, SKIPPED, STEPS

HERE = Path(__file__).resolve().parent
CARD = "--query-gpu=index,name,driver_version,compute_cap,memory.total,clocks.max.sm"
Say = Callable[[str], None]


def say_all(lines: Iterable[str], say: Say) -> None:
    for line in lines:
        say(line)


def run_within(command: list[Any], seconds: float, say: Say) -> int | None:
    """Its exit status, or None if it was ended at the limit. Nothing that it started lives on."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        relay = threading.Thread(target=say_all, args=(process.stdout, say))
        relay.start()
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            relay.join()


def describe_machine(bundle: Path, say: Say) -> None:
    cores = len(os.sched_getaffinity(0))
    say(f"{time.strftime('%F %T %z')}, {platform.platform()}, {cores} cores\n")
    if shutil.which("nvidia-smi"):
        run_within(["nvidia-smi", CARD, "--format=csv"], 30, say)
    else:
        say("There is no nvidia-smi to name the card and the driver.\n")
    run_within([bundle / "samebits", "info"], 60, say)


def run_step(name: str, options: argparse.Namespace, say: Say) -> tuple[str, str]:
    """How it ended, and a line for the summary."""
    say(f"\n== {name}\n")
    start = time.perf_counter()
    arguments = [name, HERE.parent, options.device, str(options.shrink)]
    status = run_within(
        [sys.executable, "-u", HERE / "gpu_steps.py", *arguments], options.limit, say
    )
    verdict = {0: "passed", SKIPPED: "skipped", None: "TIMED OUT"}.get(status, "FAILED")
    line = f"{name:<16}{verdict:<11}{time.perf_counter() - start:4.0f} s\n"
    say(line)
    return verdict, line


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda")
    parser.add_argument("--steps", default=",".join(STEPS), help=f"among {', '.join(STEPS)}")
    parser.add_argument("--no-benchmarks", action="store_true", help="needs no PyTorch or JAX")
    parser.add_argument("--limit", type=float, default=280, help="of each step, in seconds")
    parser.add_argument("--shrink", type=int, default=1, help="divides the benchmarks' sizes")
    parser.add_argument("--log", type=Path, default="gpu-check.log", help="is added to")
    options = parser.parse_args()
    options.steps = options.steps.split(",")
    if unknown := [name for name in options.steps if name not in STEPS]:
        parser.error(f"there is no step {unknown[0]!r}; the steps are {', '.join(STEPS)}")
    if options.no_benchmarks:
        options.steps = [name for name in options.steps if name not in BENCHMARKS]
    return options


def main() -> None:
    options = parse_options()
    with options.log.open("a") as log, tempfile.TemporaryDirectory() as cache:

        def say(text: str) -> None:
            for file in (sys.stdout, log):
                print(text, end="", file=file, flush=True)

        os.environ["SAMEBITS_PLUGINS"] = str(HERE.parent)
        # SYCL compiles the kernels as they are needed. Each process can reuse the others' work.
        os.environ["SYCL_CACHE_PERSISTENT"] = "1"
        os.environ.setdefault("SYCL_CACHE_DIR", cache)
        describe_machine(HERE.parent, say)
        results = [run_step(name, options, say) for name in options.steps]
        say("\n== summary\n" + "".join(line for _, line in results))
    sys.exit(any(verdict not in ("passed", "skipped") for verdict, _ in results))


if __name__ == "__main__":
    main()
