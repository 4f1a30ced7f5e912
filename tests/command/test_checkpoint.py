"""A run that is broken and resumed writes the unbroken run's model file."""

import json
import random
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import COMMAND, EVERYDAY, LOANS, MODEL, ROOT, fit, refusal, run, show

ISAS = json.loads(run("info", "--json").stdout)["isas"]
DATA = (LOANS, "--target=outcome")
CHECKPOINT = Path("checkpoint")


def unbroken(*options):
    summary = fit(*DATA, *options, "--model=expected", command=EVERYDAY)
    return Path("expected").read_bytes(), summary


def elsewhere(rng):
    return (
        f"--checkpoint={CHECKPOINT}",
        f"--threads={rng.randint(1, 4)}",
        f"--isa={rng.choice(ISAS)}",
    )


def start(*options):
    """A run that writes a line to standard error for each iteration."""
    command = [*COMMAND, "fit", *DATA, *options, "--verbose", "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def await_iterations(process, count):
    while count > 0 and (line := process.stderr.readline()):
        count -= line.startswith("iteration")


@pytest.mark.parametrize(
    "options",
    [
        "--l2=1",
        "--l1=20 --dtype=f32",
        "--precondition=none --max-iter=12",
        "--hidden=5 --max-iter=14 --history=4",
        "--hidden=5 --activation=relu --precondition=scatter --l1=1 --max-iter=12",
    ],
)
def test_a_run_resumed_every_few_evaluations(options):
    expected, summary = unbroken(*options.split())
    rng = random.Random(1)
    for limit in range(1, summary["evaluations"], 3):
        fit(*DATA, *options.split(), f"--max-eval={limit}", *elsewhere(rng))
    resumed = fit(*DATA, *options.split(), *elsewhere(rng))
    assert any(warning.startswith("resumed from checkpoint") for warning in resumed["warnings"])
    assert MODEL.read_bytes() == expected
    fit(*DATA, *options.split(), *elsewhere(rng))  # From the checkpoint of a finished run.
    assert MODEL.read_bytes() == expected


def test_a_run_killed_and_interrupted_at_random_moments():
    options = ["--hidden=12,8", "--max-iter=400"]
    expected, _ = unbroken(*options)
    rng = random.Random(2)
    for ending in [signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL]:
        with start(*options, *elsewhere(rng)) as process:
            await_iterations(process, rng.randint(2, 20))
            process.send_signal(ending)
            process.communicate()
        assert CHECKPOINT.exists()
    fit(*DATA, *options, *elsewhere(rng))
    assert MODEL.read_bytes() == expected


def test_it_is_written_again_while_a_run_goes_on():
    with start("--hidden=200,200", "--max-iter=1000000", f"--checkpoint={CHECKPOINT}") as process:
        await_iterations(process, 2)
        first = CHECKPOINT.stat().st_ino
        while CHECKPOINT.stat().st_ino == first and process.poll() is None:
            await_iterations(process, 1)
        assert process.poll() is None
        process.kill()


def test_ctrl_c_saves_the_best_model_so_far():
    with start("--hidden=200,200", "--max-iter=1000000") as process:
        await_iterations(process, 3)
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["status"], show()["status"]) == (1, "stopped", "stopped")
    assert show()["loss"] == summary["loss"] < summary["initial_loss"]
    assert run("verify", MODEL, DATA[0]).stdout.startswith("verified")


def test_other_data_or_settings_are_refused_and_the_checkpoint_is_kept():
    use = f"--checkpoint={CHECKPOINT}"
    fit(*DATA, use, "--max-iter=3")
    kept = CHECKPOINT.read_bytes()
    assert "other settings: l2 was 1.0, and is now 2.0" in refusal("fit", *DATA, use, "--l2=2")
    assert "hidden was [], and is now [4]" in refusal("fit", *DATA, use, "--hidden=4")
    assert "past the limit" in refusal("fit", *DATA, use, "--max-iter=2")
    Path("more.csv").write_text(LOANS.read_text() + "1,2,0.1,4,car,late\n")
    assert "made from other data" in refusal("fit", "more.csv", "--target=outcome", use)
    assert "name the same file" in refusal("fit", *DATA, use, f"--model=./{CHECKPOINT}")
    assert "it is a checkpoint" in refusal("show", CHECKPOINT)
    assert CHECKPOINT.read_bytes() == kept

    for other in (kept[:-1], b"", LOANS.read_bytes(), MODEL.read_bytes()):
        CHECKPOINT.write_bytes(other)
        assert "To start afresh, remove the file" in refusal("fit", *DATA, use)
        assert CHECKPOINT.read_bytes() == other
    assert "cannot be written" in refusal("fit", *DATA, "--checkpoint=absent/checkpoint")


def test_a_checkpoint_of_every_format_version_resumes():
    options = ["--hidden=2", "--l1=1", "--history=2", "--max-iter=9", f"--checkpoint={CHECKPOINT}"]
    models = []
    for command in (EVERYDAY, COMMAND):
        shutil.copy(ROOT / "tests/fixtures/v1-network.checkpoint", CHECKPOINT)
        summary = fit(*DATA, *options, command=command)
        assert summary["warnings"][-1].startswith("resumed from checkpoint at iteration 4;")
        assert summary["iterations"] == 9
        models.append(MODEL.read_bytes())
    assert models[0] == models[1]
