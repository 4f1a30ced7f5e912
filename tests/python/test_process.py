"""Threads, processes and signals."""

import json
import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest

import samebits as sb
from support import generate, output_of, run

X, Y = generate("multi:softprob", 5000, 20)


def fingerprint(_=None):
    return sb.fit(X, Y, objective="multi:softprob").fingerprint


def test_info_is_the_commands():
    assert sb.info() == json.loads(run("info", "--json").stdout)
    assert sb.__version__ == sb.info()["version"]


def test_using_changes_where_work_runs_and_no_bit():
    def place():
        summary = sb.fit(X[:500], Y[:500], objective="multi:softprob").summary
        return [summary[name] for name in ("fingerprint", "threads", "isa", "device")]

    default = place()
    with sb.using(threads=7), sb.using(isa="scalar"):
        assert place() == [default[0], 7, "scalar", "cpu"]
        with sb.using(device="reference"):
            assert place()[::3] == [default[0], "reference"]
    assert place() == default
    for options in ({"threads": 0}, {"isa": "mmx"}, {"device": "abacus"}):
        with pytest.raises(sb.Error, match=r"must be from 1|These are"), sb.using(**options):
            pass


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_forks_and_joblib_give_the_same_bits():
    expected = [fingerprint()] * 4
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(fingerprint, range(4))) == expected
        compiled = sb.compile(sb.grad(lambda w: sb.logsumexp(X @ w)))
        slopes = list(threads.map(compiled, [X[0]] * 50))
    assert all(np.array_equal(slope, slopes[0]) for slope in slopes)
    with multiprocessing.get_context("fork").Pool(2) as forks:
        assert forks.map_async(fingerprint, range(4)).get(120) == expected
    models = joblib.Parallel(2)(
        joblib.delayed(sb.fit)(X, Y, objective="multi:softprob") for _ in range(4)
    )
    assert [model.fingerprint for model in models] == expected


def test_another_thread_runs_while_it_computes():
    # Python will not take the GIL from a thread in this time, so only a release lets the other run.
    interval = sys.getswitchinterval()
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()
    a = np.ones((1500, 1500))
    sys.setswitchinterval(100)
    try:
        go.set()
        assert not ran
        sb.matmul(a, a)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


# Each would take many minutes, and none has an iteration that ends sooner.
ENDLESS = {
    "fit": "sb.fit(rows[:, :10], rows[:, 0] ** 2, hidden=[2100] * 3, precondition='none')",
    "compiled": "sb.compile(deep)(square)",
    "minimize": "sb.minimize(sb.compile(lambda s: s * deep(sb.floor(s) * square).sum()), 1.0)",
    "solve": "sb.compile(lambda a: sb.fold(lambda a, _: sb.inv(a), a, np.ones(300)))(square)",
    "while_loop": "sb.while_loop(lambda x: x < 2, sb.cos, 1.0)",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_ends_a_computation_and_the_next_is_right(name):
    script = f"""if True:
        import os, signal, threading, numpy as np, samebits as sb
        rows = np.random.default_rng(0).random((500_000, 10))
        square = np.eye(2500) + 1e-3
        def deep(a): return sb.fold(lambda b, _: sb.tanh(b @ a), a, np.ones(1000))
        before = sb.sum(rows)
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {ENDLESS[name]}
        except KeyboardInterrupt:
            print(sb.sum(rows) == before)"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60
    )
    assert done.stdout == "True\n", done.stderr


def test_only_numpy_is_imported():
    script = (
        "import sys, samebits; samebits.minimize(lambda x: x @ x, [1.0]).x; print(*sys.modules)"
    )
    imported = set(output_of(sys.executable, "-c", script).split())
    assert not imported & {"scipy", "pandas", "polars", "sklearn", "torch"}


def test_a_daemon_thread_at_work_does_not_spoil_the_exit():
    program = """
import threading, time, numpy as np, samebits as sb
def work():
    while True:
        sb.matmul(np.ones((99, 99)), np.ones((99, 99)))
threading.Thread(target=work, daemon=True).start()
time.sleep(0.2)
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=60).returncode == 0
