"""Any cap on memory and any number of MPI ranks write the one-process model file."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import (
    COMMAND,
    EVERYDAY,
    LOANS,
    MODEL,
    OBJECTIVES,
    fit,
    generate,
    generate_sparse,
    mpirun,
    refusal,
    run,
    write_arrays,
    write_csv,
    write_libsvm,
    write_shops,
)


def arrays(objective, rows, columns, *options, classes=3):
    return [
        *write_arrays(*generate(objective, rows, columns, classes)),
        f"--objective={objective}",
        *options,
    ]


def libsvm(objective, rows, columns, *options):
    return [
        write_libsvm(*generate_sparse(objective, rows, columns)),
        f"--objective={objective}",
        *options,
    ]


PROBLEMS = {
    "text": lambda: [LOANS, "--target=outcome", "--weight=rate"],
    "sparse": lambda: libsvm("binary:logistic", 5000, 3000),
    "network": lambda: arrays("multi:softprob", 2100, 5, "--hidden=13,6", "--max-iter=9"),
    "offset": lambda: [
        LOANS,
        "--target=years_employed",
        "--objective=count:poisson",
        "--exposure=rate",
        "--l1=30",
    ],
    "unpenalised": lambda: [LOANS, "--target=outcome", "--l2=0", "--missing=drop", "--dtype=f32"],
    "plain": lambda: arrays("binary:logistic", 3000, 6, "--precondition=none"),
    "long leaves": lambda: arrays("multi:softprob", 9000, 300, "--max-iter=7", classes=4),
    "many levels": lambda: [*write_shops(), "--l2=0"],
    "sparse classes": lambda: libsvm("multi:softprob", 3000, 60, "--l1=2"),
    "sparse network": lambda: libsvm("reg:squarederror", 3000, 3000, "--hidden=5", "--max-iter=6"),
    "scatter": lambda: arrays(
        "reg:squaredlogerror", 1500, 4, "--hidden=5", "--precondition=scatter", "--max-iter=5"
    ),
}


def on_ranks(ranks, *arguments, **options):
    return run("fit", *arguments, command=[*mpirun(ranks), *COMMAND], **options)


def expect_the_same(arguments, ranks=(), caps=(), gathers=False):
    expected, model = fit(*arguments), MODEL.read_bytes()
    for count, cap in [*((count, None) for count in ranks), *caps]:
        MODEL.unlink()
        options = [*arguments, "--json", *([f"--memory={cap}"] if cap else [])]
        summary = json.loads((on_ranks(count, *options) if count else run("fit", *options)).stdout)
        assert MODEL.read_bytes() == model, (count, cap)
        assert summary["ranks"] == (count or 1)
        assert gathers or summary["warnings"] == expected["warnings"]


def least_cap(arguments):
    message = refusal("fit", *arguments, "--memory=1KB")
    assert "--memory is too small for the partial sums" in message
    return int(re.search(r"The minimum is (\d+)KB", message.replace("MB", "000KB"))[1])


@pytest.mark.parametrize("name", ["text", "sparse", "network"])
def test_every_number_of_ranks(name):
    expect_the_same(PROBLEMS[name](), ranks=(1, 2, 3, 5, 8))


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_least_cap_a_large_one_and_a_cap_on_ranks(name):
    arguments = PROBLEMS[name]()
    least = least_cap(arguments)
    expect_the_same(arguments, caps=[(0, f"{least}KB"), (0, "1GiB"), (3, f"{2 * least}K")])
    refusal("fit", *arguments, f"--memory={least - (1 if least < 10_000 else 1000)}KB")


@pytest.mark.parametrize("objective", OBJECTIVES[::2])
def test_objectives_on_ranks(objective):
    expect_the_same(arrays(objective, 1100, 3, "--l2=0"), ranks=[2])


@pytest.mark.parametrize(("rows", "ranks"), [(5, 3), (1000, 7), (2, 5)])
def test_few_rows_and_a_level_and_a_class_that_only_the_last_rank_sees(rows, ranks):
    kind, y = ["a", "b"] * rows, ["no", "yes"] * rows
    write_csv(
        "data.csv",
        x=np.sin(np.arange(rows)),
        kind=[*kind[: rows - 1], "7"],
        y=[*y[: rows - 1], "maybe"],
    )
    expect_the_same(["data.csv", "--target=y"], ranks=[ranks])


def test_a_fit_that_mixes_its_rows_gathers_them_and_says_so():
    arguments = arrays("binary:logistic", 300, 2000, "--max-iter=3")
    expect_the_same(arguments, ranks=[2], caps=[(0, "30MB")], gathers=True)
    assert "every rank holds all of them" in on_ranks(2, *arguments).stderr


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_is_cut_between_rows_whatever_its_quotes(ending):
    notes = [
        '"a\n""b"",\n\nc"',
        '5" pipe',
        ' "x\n"',
        "7",
        "8",
        '"' + "long\n" * 30 + '"',
        "word",
        "word",
    ]
    # The column has only numbers in its first chunks.
    cells = [notes[3 + i % 2] if i < 900 else notes[i % 13 % 8] for i in range(5000)]
    lines = [
        '\ufeff\n"the\nnote",x,y',
        *(f"{cell},{i % 7},{i % 5}" for i, cell in enumerate(cells)),
        "",
        "",
    ]
    Path("data.csv").write_bytes("\n".join(lines).replace("\n", ending).encode())
    arguments = ["data.csv", "--target=y"]
    expect_the_same(arguments, ranks=[7], caps=[(0, "200KB")])
    with open("data.csv", "a") as file:
        file.write("word,1\n")
    message = refusal("fit", *arguments)
    assert refusal("fit", *arguments, "--memory=200KB") == message
    assert message in on_ranks(3, *arguments, status=2).stderr


def test_blank_lines_after_one_column_are_no_rows():
    Path("x.csv").write_text("x\n" + "1\n2\n\n" * 341 + "3\n" + "\n" * 3000)
    np.save("y.npy", np.sin(np.arange(1024)))
    expect_the_same(["x.csv", "--labels=y.npy"], ranks=[3], caps=[(0, "100KB")])


def test_standard_input_and_arrays_in_column_order():
    expected = fit(LOANS, "--target=outcome")["fingerprint"]
    piped = ["-", "--target=outcome", "--memory=400KB"]
    # Open MPI 4's mpirun can crash as it forwards its input, so a shell gives rank 0 the pipe.
    feed = 'if [ "$OMPI_COMM_WORLD_RANK" = 0 ]; then cat "$0" | "$@"; else exec "$@"; fi'
    command = [*mpirun(3), "sh", "-c", feed, LOANS, *COMMAND]
    assert expected in run("fit", *piped, command=command, input="").stdout
    x, y = generate("reg:squarederror", 9000, 5)
    expect_the_same(
        write_arrays(np.asfortranarray(x, np.float32), y), ranks=[3], caps=[(0, "240KB")]
    )


def test_the_peak_follows_the_cap_and_not_the_data():
    x = np.random.default_rng(0).integers(256, size=(40_000, 784), dtype=np.uint8)  # 250 MB in f64.
    arguments = [*write_arrays(x, x[:, 0] % 10), "--objective=multi:softprob", "--max-iter=2"]
    measured = ["time", "--format=%M", "--output=peak", *COMMAND]
    fit(*arguments, "--precondition=none", "--memory=40MB", command=measured)
    assert int(Path("peak").read_text()) * 1024 < 60e6


def test_predictions_and_their_warnings_do_not_depend_on_the_cap():
    fit(LOANS, "--target=outcome")
    whole, capped = (
        run("predict", MODEL, LOANS, "--keep=purpose", *cap) for cap in ([], ["--memory=20KB"])
    )
    assert (capped.stdout, capped.stderr) == (whole.stdout, whole.stderr)


@pytest.mark.parametrize("size", ["0", "-1GB", "lots", "5 furlongs", "1e99"])
def test_a_cap_is_a_size(size):
    assert "a size such as 500MB" in refusal("fit", LOANS, f"--memory={size}")


def test_the_temporary_file_has_no_name_and_a_folder_without_room_is_named(monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", "scratch")
    arguments = ["fit", LOANS, "--target=outcome", "--memory=400KB"]
    run(*arguments)
    assert list(Path("scratch").iterdir()) == []
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$@"', "-", *COMMAND]
    assert "scratch: cannot hold the rows" in run(*arguments, command=limited, status=2).stderr


@pytest.mark.parametrize(
    ("cell", "option"),
    [
        ("oops", "--quiet"),
        ("", "--missing=error"),
        ("1e300", "--dtype=f32"),
        ("1", "--l2=-1"),
        ("1", "--model=no/such"),
    ],
)
def test_bad_input_on_one_rank_ends_all_with_one_message(cell, option):
    write_csv("data.csv", x=[*range(1900), cell, *range(99)], y=np.cos(np.arange(2000)))
    arguments = ["data.csv", "--target=y", option]
    said = on_ranks(5, *arguments, status=2).stderr
    assert refusal("fit", *arguments) in said
    assert said.count("error: ") == 1
    assert not MODEL.exists()


def test_a_killed_rank_ends_all_and_the_checkpoint_resumes_on_others():
    arguments = arrays(
        "multi:softprob", 9000, 20, "--hidden=30", "--max-iter=150", "--checkpoint=state"
    )
    launcher = subprocess.Popen(
        [*mpirun(3), *COMMAND, "fit", *arguments], stderr=subprocess.DEVNULL
    )
    while not Path("state").exists():
        assert launcher.poll() is None
        time.sleep(0.002)
    ranks = subprocess.check_output(["pgrep", "-P", str(launcher.pid)]).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    assert launcher.wait(60) != 0
    assert not MODEL.exists()
    assert "resumed from state" in on_ranks(2, *arguments).stderr
    resumed = MODEL.read_bytes()
    fit(*arguments[:-1])
    assert resumed == MODEL.read_bytes()


def test_without_the_plugin_no_rank_trains_alone(monkeypatch):
    monkeypatch.setenv("SAMEBITS_PLUGINS", "")
    assert "needs MPI" in on_ranks(2, LOANS, "--target=outcome", status=2).stderr
    assert not MODEL.exists()


@pytest.mark.parametrize("told", [["SLURM_STEP_NUM_TASKS=2"], ["SLURM_NTASKS=2"], []])
def test_ranks_that_only_pmix_announces_share_the_rows(told):
    """As under `srun --mpi=pmix`. Open MPI's launcher speaks PMIx too."""
    expected = fit(LOANS, "--target=outcome")["fingerprint"]
    command = [*mpirun(2), "env", "-u", "OMPI_COMM_WORLD_SIZE", *told, *EVERYDAY]
    summary = fit(LOANS, "--target=outcome", command=command)
    assert (summary["ranks"], summary["fingerprint"]) == (2, expected)


def test_one_task_in_a_larger_allocation_fits_alone():
    for told in (["SLURM_NTASKS=4"], ["SLURM_NTASKS=4", "SLURM_STEP_NUM_TASKS=1", "PMIX_RANK=0"]):
        assert fit(LOANS, "--target=outcome", command=["env", *told, *EVERYDAY])["ranks"] == 1
