"""What the command prints, and where."""

import contextlib
import json
import os
import pty
import subprocess

from support import COMMAND, LOANS, MODEL, fit, run

FIT = ["fit", LOANS, "--target=outcome"]


def test_the_fields_of_the_summary():
    summary = fit(*FIT[1:])
    info = json.loads(run("info", "--json").stdout)
    assert " ".join(summary) == (
        "status objective initial_loss loss iterations evaluations rows features metrics "
        "fingerprint seconds device isa threads ranks warnings"
    )
    assert list(summary["seconds"]) == ["read", "fit"]
    assert (summary["device"], summary["isa"], summary["ranks"]) == ("cpu", info["isas"][0], 1)
    assert info["devices"][:2] == ["cpu", "reference"]
    assert all(name.startswith(("cuda", "sycl")) for name in info["devices"][2:])
    assert run("--version").stdout.strip() == info["version"]


def test_threads_follow_the_affinity_mask():
    one_core = {min(os.sched_getaffinity(0))}
    assert fit(*FIT[1:], preexec_fn=lambda: os.sched_setaffinity(0, one_core))["threads"] == 1


def test_quiet_and_verbose():
    assert run(*FIT, "--quiet").stdout == ""
    done = run(*FIT, "--verbose", "--json")
    lines = [line for line in done.stderr.splitlines() if line.startswith("iteration")]
    assert len(lines) == json.loads(done.stdout)["iterations"] + 1


def test_progress_is_live_on_a_terminal_and_only_there():
    assert "iteration" not in run(*FIT).stderr
    reader, terminal = pty.openpty()
    subprocess.run([*COMMAND, *FIT], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError):  # This is how a terminal says that it has closed.
        while block := os.read(reader, 4096):
            shown += block
    os.close(reader)
    assert b"\r\x1b[Kiteration 0 " in shown
    assert shown.endswith(b"\r\x1b[K")


def test_show_lists_coefficients_by_name_and_class():
    fingerprint = fit(*FIT[1:])["fingerprint"]
    lines = [line.split() for line in run("show", MODEL).stdout.splitlines()]
    assert ["fingerprint", fingerprint] in lines
    assert ["feature", "default", "late", "repaid"] in lines
    assert lines[-1][0] == "purpose=travel"
