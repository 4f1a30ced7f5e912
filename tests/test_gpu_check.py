"""The runner of a GPU's check, on a bundle of stand-ins. tools/test-matrix runs the real one."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT, run

CONFORMANCE = """
case "$*" in
  *list_tests*) printf 'Gpu.\\n  Sound\\n  Broken\\n' ;;
  *Gpu.Sound*) ;;
  *Gpu.*) exit 1 ;;
  *Windows*) echo hanging && sleep 600 ;;
esac
"""
PROGRAMS = {
    "bundle/tests/conformance_tests": CONFORMANCE,
    "bundle/samebits": "echo version",
    "bin/nvidia-smi": "echo Card, driver 580",
    "bin/compute-sanitizer": 'echo "under $1"; [ "$1" != --tool=racecheck ]',
}


@pytest.fixture(autouse=True)
def _bundle(_in_an_empty_folder, monkeypatch):
    shutil.copytree(ROOT / "benchmarks", "bundle/benchmarks")
    for name, script in PROGRAMS.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}:{os.environ['PATH']}")


def check(*arguments, status):
    """What it printed, and each step's verdict."""
    done = run(
        *arguments, command=[sys.executable, "bundle/benchmarks/gpu_check.py"], status=status
    )
    summary = done.stdout.partition("== summary\n")[2].splitlines()
    return done.stdout + done.stderr, {line[:16].strip(): line[16:27].strip() for line in summary}


def test_it_goes_on_after_a_failure_and_a_hang_and_logs_it_all():
    failed, verdicts = check("--steps=device,products", status=1)
    assert verdicts == {"device": "FAILED", "products": "passed"}
    assert "Card, driver 580" in failed
    assert "these fail alone: Gpu.Broken\n" in failed
    hung, verdicts = check("--steps=windows,windows", "--limit=1", status=1)
    assert (verdicts, hung.count("== windows")) == ({"windows": "TIMED OUT"}, 2)
    assert Path("gpu-check.log").read_text() == failed + hung


def test_the_sanitizer_runs_on_cuda_alone():
    printed, verdicts = check("--steps=memcheck,racecheck", status=1)
    assert verdicts == {"memcheck": "passed", "racecheck": "FAILED"}
    assert "under --tool=memcheck" in printed
    assert check("sycl", "--steps=memcheck", status=0)[1] == {"memcheck": "skipped"}


def test_an_unknown_step_is_refused_before_any_runs():
    assert "there is no step 'speed'" in check("--steps=products,speed", status=2)[0]
