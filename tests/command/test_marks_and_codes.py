"""Cells that have two readings: marks of a missing value, padded codes and grades."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open

from support import (
    MODEL,
    ROOT,
    fit,
    indicators,
    predict,
    predict_numbers,
    refusal,
    ridge,
    run,
    sample,
    show,
    write_arrays,
    write_csv,
)

A, B, Y = sample()
GAPS = np.arange(24) % 8 == 5
REGIONS = np.resize(["EU", "NA", "SA", "AF"], 24)
CODES = np.resize(["00123", "123", "4507"], 24)
FIRST_RELEASE = ROOT / "tests/fixtures/first-release"


def marked(mark, values=B, gaps=GAPS):
    return np.where(gaps, mark, values.astype(str))


def filled(values=B, gaps=GAPS):
    return np.where(gaps, values[~gaps].mean(), values)


def fit_columns(*options, **columns):
    return fit(write_csv("data.csv", a=A, **columns, y=Y), "--target=y", *options)


def format_version():
    with safe_open(MODEL, "numpy") as file:
        return int(file.metadata()["format_version"])


@pytest.mark.parametrize("mark", ["\\N", "None", "?", "#DIV/0!"])
def test_a_word_among_numbers_is_refused_with_the_option_that_makes_it_missing(mark):
    write_csv("data.csv", a=A, b=marked(mark), y=Y)
    assert f'pass --na "{mark}"' in refusal("fit", "data.csv", "--target=y")


@pytest.mark.parametrize(
    ("mark", "cell"), [("\\N", "\\N"), ("-", " - "), ("-999", "-999.0"), ("00", "00")]
)
def test_a_model_keeps_its_marks_for_predict_validate_and_verify(mark, cell):
    b = np.where(np.arange(24) == 0, 0, B)
    summary = fit_columns("--na", mark, "--validate=data.csv", b=marked(cell, b))
    loss, predictions = ridge(Y, A, filled(b))
    assert summary["loss"] == loss
    assert summary["validation"]["metrics"] == pytest.approx(summary["metrics"])
    assert predict_numbers("data.csv")[:, 0] == predictions
    assert (show()["settings"]["na"], format_version()) == ([mark], 2)
    run("verify", MODEL, "data.csv")
    shutil.copy(MODEL, "first")
    assert fit("data.csv", "--target=y", "--init=first")["initial_loss"] == loss


def test_marks_drop_rows_and_apply_to_labels_and_arrays():
    arguments = write_arrays(np.c_[A, np.where(GAPS, -9, B)], np.where(A > 1, -9, Y))
    kept = ~GAPS & (A <= 1)
    loss, _ = ridge(Y[kept], A[kept], B[kept])
    assert fit(*arguments, "--na=-9", "--missing=drop")["loss"] == loss


def test_predict_takes_the_marks_of_another_file():
    fit_columns(b=marked("NA"))
    expected = predict("data.csv")
    write_csv("other.csv", a=A, b=marked("?"), y=Y)
    assert 'pass --na "?"' in refusal("predict", MODEL, "other.csv")
    assert predict("other.csv", "--na=?") == predict("data.csv", "--na=?") == expected
    run("verify", MODEL, "other.csv", "--na=?")


@pytest.mark.parametrize("mark", [".", "-", "?", "None"])
def test_a_mark_that_outnumbers_the_numbers_is_told_of(mark):
    visits, gaps = np.resize([1, 2, 3, 4], 24), np.arange(24) % 3 > 0
    cells = marked(mark, visits, gaps)
    (warning,) = fit_columns(visits=cells)["warnings"]
    assert f'pass --na "{mark}"' in warning
    assert fit_columns("--na", mark, visits=cells)["loss"] == ridge(Y, A, filled(visits, gaps))[0]
    assert fit_columns("--categorical=visits", visits=cells)["warnings"] == []


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_na_among_codes_like_it_is_told_of(missing):
    warnings = fit_columns(f"--missing={missing}", region=REGIONS)["warnings"]
    assert any('the text NA is taken as missing; if it is a code like "AF"' in w for w in warnings)
    others = np.resize(["male", "NA", "female"], 24)
    assert len(fit_columns(f"--missing={missing}", sex=others)["warnings"]) == 1


def test_na_can_be_a_level_while_it_stays_missing_among_numbers():
    summary = fit_columns("--na", "", b=marked("NA"), region=REGIONS)
    loss, predictions = ridge(Y, A, filled(), indicators(REGIONS))
    assert summary["loss"] == loss
    write_csv("one.csv", a=A[5:6], b=["NA"], region=["NA"])
    assert predict("one.csv", "--keep=region")[1][0] == ["NA", *predict("data.csv")[1][5]]
    assert predict_numbers("data.csv")[:, 0] == predictions


def test_marks_and_codes_are_read_the_same_however_the_file_is_cut():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 30_000)).round(3)
    region, code = np.sort(rng.choice(["NA", "SA"], 30_000)), np.full(30_000, "7", "U3")
    code[-5:] = "007"
    write_csv("data.csv", x=marked("\\N", x, x > 2), region=region, code=code, y=y)
    options = ["data.csv", "--target=y", "--na=\\N", "--categorical=code"]
    whole, cut = fit(*options, "--threads=1"), fit(*options, "--threads=3", "--memory=1MB")
    assert (whole["fingerprint"], whole["warnings"]) == (cut["fingerprint"], cut["warnings"])
    assert whole["loss"] == ridge(y, filled(x, x > 2), indicators(region), indicators(code))[0]


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["10027", "02139", "07030"], 'line 3, column "code": "02139" has a leading zero'),
        (["1", "1-", "2", "2-", "3"], 'line 3, column "code": "1-" ends in a minus'),
        (["00123", "123", "4507"], '"00123" has a leading zero'),
    ],
)
def test_codes_are_amounts_with_a_warning_and_levels_by_the_option(cells, warning):
    cells = np.resize(cells, 24)
    (said,) = fit_columns(code=cells)["warnings"]
    assert warning in said
    assert fit_columns("--ignore=code", code=cells)["warnings"] == []
    loss, predictions = ridge(Y, A, indicators(cells))
    assert fit_columns("--categorical=code", code=cells)["loss"] == loss
    assert {f"code={cell}" for cell in cells} < show()["coefficients"].keys()
    assert predict_numbers("data.csv")[:, 0] == predictions
    run("verify", MODEL, "data.csv")


@pytest.mark.parametrize("cells", [["5-", "12.5-", "3"], ["0", "0.5", "10"], ["a", "007", "b"]])
def test_plain_columns_get_no_warning(cells):
    assert fit_columns(x=np.resize(cells, 24))["warnings"] == []


def test_leading_zeros_must_match_only_where_they_tell_levels_apart():
    write_csv("new.csv", a=[0, 0], code=["0123", "4507.0"])
    fit_columns("--categorical=code", code=CODES)
    assert '1 cell in "code" as no level' in run("predict", MODEL, "new.csv").stderr
    assert format_version() == 2
    fit_columns("--categorical=code", code=np.resize(["00123", "4507"], 24))
    assert run("predict", MODEL, "new.csv").stderr == ""
    assert format_version() == 1


def test_padded_classes_stay_apart():
    fit(write_csv("data.csv", a=A, y=CODES), "--target=y", "--objective=multi:softprob")
    assert show()["classes"] == ["123", "00123", "4507"]
    run("verify", MODEL, "data.csv")


def test_levels_that_count_as_one_are_told_of():
    (warning,) = fit_columns("--categorical=v", v=np.resize(["1.1", "1.10", "2"], 24))["warnings"]
    assert '"1.1" and "1.10" spell the same number' in warning
    assert (
        fit_columns("--categorical=v", v=np.resize(["1", "1.0", "+2", "2"], 24))["warnings"] == []
    )
    long = write_arrays(np.c_[A], np.resize([2**60 + 1, 2**60 + 2, 2**61], 24))
    assert "lost their last digits" in fit(*long)["warnings"][0]


@pytest.mark.parametrize(
    ("name", "options"),
    [("codes", ["--target=y", "--categorical=code,grade"]), ("joined", ["--target=churn"])],
)
def test_the_first_releases_models_and_checkpoints_read_as_they_did(name, options):
    data, model = FIRST_RELEASE / f"{name}.csv", FIRST_RELEASE / f"{name}.safetensors"
    predictions = (FIRST_RELEASE / f"{name}-predictions.csv").read_text()
    assert run("predict", model, data).stdout == predictions
    run("verify", model, data)
    shutil.copy(model, MODEL)
    before = show()
    shutil.copy(FIRST_RELEASE / f"{name}.checkpoint", "state")
    for limit in (2, 1000):
        resumed = fit(
            data, *options, "--precondition=none", "--checkpoint=state", f"--max-iter={limit}"
        )
    assert resumed["loss"] == pytest.approx(before["loss"])
    Path("state").unlink()
    assert fit(data, *options)["loss"] != pytest.approx(before["loss"])
