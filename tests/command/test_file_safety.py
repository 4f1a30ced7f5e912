"""Whatever goes wrong while a file is written, the files that were there stay as they were."""

import os
import resource
import shlex
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import BUILD, COMMAND, MODEL, fit, required, run

FIT = ["fit", "data.csv", "--target=y"]
# Each writes its file anew, with other contents.
WRITERS = {
    "model.safetensors": [*FIT, "--l2=2"],
    "checkpoint": [*FIT, "--checkpoint=checkpoint", "--model=/dev/null"],
    "out.csv": ["predict", MODEL, "data.csv", "--output=out.csv"],
}
# A run goes on without its checkpoint.
FAILURE = {"model.safetensors": 2, "checkpoint": 0, "out.csv": 2}


@pytest.fixture(autouse=True)
def _earlier_files(_in_an_empty_folder):
    Path("data.csv").write_text("x,y\n" + "".join(f"{i % 7},{i % 3 % 2}\n" for i in range(99)))
    fit(*FIT[1:], "--checkpoint=checkpoint", "--max-iter=1")
    Path("out.csv").write_text("earlier\n")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def with_faults(faults):
    library = required(BUILD / "tests/libfaulty_disk.so")
    return os.environ | {"LD_PRELOAD": str(library), "FAULTS": faults}


def shell(line, status):
    return run(f"{shlex.join(COMMAND)} {line}", command=["bash", "-c"], status=status)


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "faults", ["write:full", "fsync:full", "rename:full", "nameless:full write:full"]
)
def test_a_full_disk(name, faults):
    before = files()
    done = run(*WRITERS[name], status=FAILURE[name], env=with_faults(faults))
    assert f"{name}: cannot be written: No space left on device" in done.stderr
    assert files() == before


@pytest.mark.parametrize("name", WRITERS)
def test_a_limit_on_file_size(name):
    before = files()
    done = run(
        *WRITERS[name],
        status=FAILURE[name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert f"{name}: cannot be written: File too large" in done.stderr
    assert files() == before


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("faults", ["write:kill", "fsync:kill"])
def test_a_kill_while_saving_leaves_nothing_behind(name, faults):
    before = files()
    run(*WRITERS[name], status=-signal.SIGKILL, env=with_faults(faults))
    assert files() == before


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("faults", ["rename:kill", "nameless:full write:kill"])
def test_a_kill_once_the_new_file_has_a_name_leaves_only_that(name, faults):
    before = files()
    run(*WRITERS[name], status=-signal.SIGKILL, env=with_faults(faults))
    (left,) = Path().glob(".samebits-*.tmp")
    left.unlink()
    assert files() == before


@pytest.mark.parametrize("faults", ["", "nameless:full", "linkat:full"])
def test_a_file_is_replaced_through_its_link_and_keeps_its_permissions(faults):
    Path("long.csv").write_text("x\n" + "1\n" * 9999)
    Path("link").symlink_to("out.csv")
    Path("out.csv").chmod(0o640)
    expected = run("predict", MODEL, "long.csv").stdout.encode()
    after = files() | {"out.csv": expected, "link": expected}
    run("predict", MODEL, "long.csv", "--output=link", env=with_faults(faults))
    assert files() == after
    assert Path("link").is_symlink()
    assert Path("out.csv").stat().st_mode & 0o777 == 0o640


def test_a_full_device_is_reported():
    for line in [
        "fit data.csv --target=y --model=/dev/full",
        f"predict {MODEL} data.csv >/dev/full",
    ]:
        assert "cannot be written: No space left on device" in shell(line, 2).stderr


@pytest.mark.parametrize(
    ("stream", "arguments", "saves"),
    [
        ("stdout", WRITERS[MODEL.name], True),
        ("stderr", [*WRITERS[MODEL.name], "--verbose"], False),
        ("stdout", ["predict", MODEL, "data.csv"], False),
        ("stderr", ["predict", MODEL, "gaps.csv", "--output=out.csv"], False),
    ],
)
def test_a_closed_pipe_leaves_the_old_file_or_the_whole_new_one(stream, arguments, saves):
    Path("gaps.csv").write_text("x\nNA\n")
    run(*WRITERS[MODEL.name], "--model=new")
    expected = files() | ({MODEL.name: Path("new").read_bytes()} if saves else {})
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], **{stream: writer})
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE
    assert files() == expected


@pytest.mark.parametrize("cap", ["", "--memory=1KB"])
def test_warnings_never_land_in_a_file_when_standard_error_is_closed(cap):
    Path("gaps.csv").write_text("x\n" + "NA\n1\n" * 2000)
    shell(f"predict {MODEL} gaps.csv --output=out.csv {cap} 2>&-", 0)
    assert Path("out.csv").read_text() == run("predict", MODEL, "gaps.csv").stdout


def test_output_to_a_descriptor_is_added_to_its_file():
    predictions = run("predict", MODEL, "data.csv").stdout
    shell(f"predict {MODEL} data.csv --output=/dev/stdout >>out.csv", 0)
    shell(f"predict {MODEL} data.csv --output=/dev/fd/5 5>>out.csv", 0)
    assert Path("out.csv").read_text() == "earlier\n" + 2 * predictions


@pytest.mark.parametrize(
    "line",
    [
        "fit data.csv --target=y --model=symbolic",
        "fit symbolic --target=y --model=./data.csv",
        "fit data.csv --target=y --model=hard",
        "fit - --target=y --model=data.csv <data.csv",
        "fit /dev/stdin --target=y --model=hard <symbolic",
        "fit data.csv --target=y --checkpoint=hard",
        "fit data.csv --target=y >>data.csv",
        "fit data.csv --target=y --checkpoint=checkpoint >>checkpoint",
        "fit data.csv --labels=y.npy --model=y.npy",
        "fit data.csv --labels=- --checkpoint=y.npy <y.npy",
        f"fit data.csv --target=y --init={MODEL}",
        f"fit data.csv --target=y --init={MODEL} --model=new --checkpoint={MODEL}",
        f"predict {MODEL} data.csv --output=symbolic",
        f"predict {MODEL} data.csv --output={MODEL}",
        f"predict {MODEL} - --output=hard <data.csv",
        f"predict - data.csv --output={MODEL} <{MODEL}",
        f"predict {MODEL} data.csv >>data.csv",
        f"predict {MODEL} data.csv --output=- >>{MODEL}",
        f"predict {MODEL} data.csv --output=/dev/stdout >>hard",
        f"show {MODEL} >>{MODEL}",
    ],
)
def test_an_output_that_is_an_input_is_refused(line):
    Path("symbolic").symlink_to("data.csv")
    Path("hard").hardlink_to("data.csv")
    np.save("y.npy", np.arange(99))
    before = files()
    assert "this is an input" in shell(line, 2).stderr
    assert files() == before


def test_a_model_can_go_down_a_pipe():
    fit(*FIT[1:])
    shell("fit data.csv --target=y --checkpoint=new --quiet --model=/dev/stdout | cat >piped", 0)
    assert Path("piped").read_bytes() == MODEL.read_bytes()


def test_a_name_too_long_is_refused_before_the_data_is_read():
    assert "File name too long" in shell(f"fit absent.csv --model={'m' * 300}", 2).stderr
