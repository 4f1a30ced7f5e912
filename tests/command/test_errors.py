"""Bad input ends with status 2, the place and the cause, and an earlier model untouched."""

import os
import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from support import LOANS, MODEL, fit, refusal, run, write_arrays

GOOD = "x,w,y\n1,1,0\n2,1,1\n3,1,0\n4,1,1\n"


def expect_refusal(arguments, message):
    MODEL.write_text("earlier")
    before = sorted(os.listdir())
    assert message in refusal("fit", *arguments)
    assert MODEL.read_text() == "earlier"
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--frobnicate", "--frobnicate"),
        ("--objective=reg:linear", 'there is no objective "reg:linear"'),
        ("--l2=-1", "--l2 is -1, but must be"),
        ("--l2=nan", '--l2 is "nan", but must be a finite number'),
        ("--l2=1x", '--l2 is "1x"'),
        ("--tol=2", "--tol is 2"),
        ("--max-iter=1.5", '--max-iter is "1.5"'),
        ("--max-eval=0", "--max-eval is 0"),
        ("--history=0", "--history is 0"),
        ("--threads=0", "--threads is 0, but must be from 1 to 1024"),
        ("--na=--json", '--na is "--json", which is an option'),
        ("--dtype=f16", "--dtype"),
        ("--missing=zero", "must be mean, drop or error"),
        ("--precondition=best", '--precondition is "best"'),
        ("--isa=mmx", 'the instruction set "mmx" is not available'),
        ("--device=cuda:99", 'the device "cuda:99" is not available'),
        ("--weight=v", 'data.csv: there is no column "v" for --weight'),
        ("--weight=y", "the target cannot be the --weight column"),
        ("--ignore=w,v", 'there is no column "v" for --ignore'),
        ("--categorical=v", 'there is no column "v" for --categorical'),
        ("--ignore=x,w", "no column is left"),
        ("--positive=2", 'there is no class "2" for --positive'),
        ("--labels=data.csv", "either --target or --labels"),
        ("--model=data.csv", "this is an input"),
        ("--model=nowhere/model", "nowhere/model: cannot be written"),
        ("--model=-", "--model needs the name of a file"),
        ("--model=.", "cannot be written"),
    ],
)
def test_bad_options(options, message):
    Path("data.csv").write_text(GOOD)
    expect_refusal(["data.csv", "--target=y", options], message)
    assert Path("data.csv").read_text() == GOOD


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "", "data.csv: the file is empty"),
        ("x,y\n", "", "there is a header, but no rows"),
        ("x,z\n1,2\n", "", 'there is no column "y" for --target\n       The columns are "x", "z".'),
        ("x,x,y\n1,2,3\n", "", 'line 1: two columns are named "x"'),
        ("(intercept),y\n1,0\n2,1\n", "", 'would be named "(intercept)"'),
        (GOOD + "5,1\n", "", "line 6: the row has 2 cells, but the header has 3"),
        (GOOD + '"a\nb",1,1\n5,1,1,1\n', "", "line 8: the row has 4 cells"),
        (GOOD + '"5,1,0\n6,1,1\n', "", 'line 6, column "x": a quote is never closed'),
        (
            GOOD + '"5"x,1,0\n',
            "",
            'line 6, column "x": a quote is not closed at the end of its cell',
        ),
        (GOOD + "12k,1,0\n", "", 'line 6, column "x": "12k" is not a number, though 4 other'),
        (GOOD + "inf,1,0\n", "", 'line 6, column "x": "inf" is not a number'),
        (GOOD + "1e39,1,0\n", "--dtype=f32", 'line 6, column "x": 1e+39 is too large for f32'),
        (GOOD + "1e200,1,0\n", "", 'column "x": the values are too large to square'),
        ("x,y\n1e-170,1\n3e-170,2\n0,4\n", "--l2=0", "the values are too small to square"),
        (GOOD, "--l2=1e39 --dtype=f32", "--l2 is 1e+39, but must be within the range of f32"),
        ("x,y\n" + "".join(f"{i},0\n?,1\n?,1\n" for i in range(6)), "", '"?" is not a number'),
        (GOOD + ",1,0\n", "--missing=error", 'line 6, column "x": the value is missing'),
        (GOOD + "5,1,\n", "", 'line 6, column "y": the value is missing'),
        (GOOD + "5,,1\n", "--weight=w", 'line 6, column "w": the value is missing'),
        (GOOD + "5,-1,1\n", "--weight=w", 'line 6, column "w": the weight is -1'),
        ("x,w,y\n1,0,0\n2,0,1\n", "--weight=w", "every row has a missing value or a weight of 0"),
        ("x,y\n1,cat\n2,cat\n", "", 'column "y": every label is "cat"'),
        ("x,y\n1,1\n2,1\n", "--objective=binary:logistic", 'every label is "1"'),
        ("x,y\n1,a\n2,b\n3,c\n", "--objective=binary:logistic", "needs two classes"),
        ("x,y\n1,a\n2,b\n", "--objective=reg:squarederror", 'line 2, column "y": "a" is not a'),
        (
            GOOD + "5,1,2\n",
            "--objective=binary:logistic",
            'line 6, column "y": the label is 2, but for binary:logistic it must be in [0, 1]',
        ),
        ("x,y\n1,0\n2,1.5\n", "--objective=reg:logistic", "the label is 1.5"),
        (GOOD + "5,1,-1\n", "--objective=reg:squaredlogerror", "it must be above -1"),
        pytest.param(
            "x,y\n" + "".join(f"id{i},{i % 2}\n" for i in range(2**20 + 1)),
            "",
            "more than 1048576 levels",
            id="identifiers",
        ),
    ],
)
def test_bad_tables(text, options, message):
    Path("data.csv").write_bytes(text.encode("latin-1"))
    expect_refusal(["data.csv", "--target=y", *options.split()], message)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (np.eye(3), np.arange(4), "y.npy: it has 4 rows of 1 column, but must have one value"),
        (np.zeros((2, 2, 2)), np.arange(2), "x.npy: the array has the shape (2, 2, 2)"),
        (np.zeros((0, 2)), np.arange(2), "the shape (0, 2)"),
        (np.eye(2, dtype=complex), np.arange(2), 'the array\'s type is "<c16"'),
        (np.eye(2, dtype=object), np.arange(2), "not plain numbers"),
        (np.diag([1, np.inf]), np.arange(2), 'x.npy, row 2, column "x1": "inf" is not a finite'),
        (np.eye(2), np.array([0, np.nan]), "y.npy, row 2"),
    ],
)
def test_bad_arrays(x, y, message):
    expect_refusal(write_arrays(x, y), message)


def test_missing_files_and_arguments():
    expect_refusal(["absent.csv", "--target=y"], "absent.csv: cannot be opened: No such file")
    expect_refusal([".", "--target=y"], ".: cannot be read: Is a directory")
    expect_refusal([LOANS], 'Pass --target with one of "income"')
    assert "absent: cannot be opened" in refusal("show", "absent")
    assert "a subcommand is needed" in refusal()


def test_a_failed_write_leaves_the_earlier_model():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    MODEL.write_text("earlier")
    done = run("fit", LOANS, "--target=outcome", status=2, preexec_fn=limit_file_size)
    assert "model.safetensors: cannot be written" in done.stderr
    assert (os.listdir(), MODEL.read_text()) == ([MODEL.name], "earlier")


def test_escape_sequences_in_data_never_reach_the_terminal():
    Path("data.csv").write_text("x\x1b[2J,y\n1,a\x1b[1m\n,b\n3,c\n")
    outputs = [
        run("fit", "data.csv", "--target=y"),
        run("show", MODEL),
        run("show", MODEL, "--json"),
    ]
    assert all("\x1b" not in done.stdout + done.stderr for done in outputs)
    assert r'"x\x1b[2J"' in refusal("fit", "data.csv", "--target=z")
    assert fit("data.csv", "--target=y")["status"] == "converged"
