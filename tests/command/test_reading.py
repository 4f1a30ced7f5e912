"""What the columns of a table are taken to mean."""

from pathlib import Path

import numpy as np
import pytest

from support import fit, generate, parameters, refusal, shared, show, write_arrays, write_csv

CLEAN = "size,kind,y\n1.5,red,3\n2,blue,4.5\n-0.25,red,1\n,green,2\n1000,blue,7\n"


def fingerprint(text):
    Path("data.csv").write_bytes(text.encode())
    return fit("data.csv", "--target=y")["fingerprint"]


def test_quoted_cells_keep_their_delimiters_quotes_and_line_breaks():
    kinds = ['say "hi"', "a,b", "two\nlines", "é"]
    fit(write_csv("data.csv", kind=kinds, y=[1, 2, 3, 4.5]), "--target=y")
    assert list(show()["coefficients"])[1:] == [f"kind={kind}" for kind in sorted(kinds)]


@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4", "f2", "i8", ">i4", "i2", "i1"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_give_the_fingerprint_of_the_same_table(dtype, order):
    x = np.random.default_rng(0).integers(-100, 100, (40, 3))
    y = x[:, 0] > x[:, 1]
    write_csv("data.csv", a=x[:, 0], b=x[:, 1], c=x[:, 2], y=y.astype(int))
    expected = fit("data.csv", "--target=y")["fingerprint"]
    assert fit(*write_arrays(x.astype(dtype, order=order), y))["fingerprint"] == expected


def test_text_is_parsed_to_the_nearest_number():
    x, y = generate("reg:squarederror", 300, 1)
    expected = fit(*write_arrays(x * 1e-7, y))["fingerprint"]
    write_csv("data.csv", x=[f"{value:.40e}" for value in x[:, 0] * 1e-7], y=y)
    assert fit("data.csv", "--target=y")["fingerprint"] == expected


def test_missing_cells_get_the_weighted_mean_and_are_reported():
    y, w = [1, 2, 4, 3.5], [1, 3, 2, 4]
    write_csv("gaps.csv", x=[1, 5, "", 2], kind=["a", "b", "a", ""], y=y, w=w)
    warnings = fit("gaps.csv", "--target=y", "--weight=w")["warnings"]
    assert warnings == ['filled 2 missing values in "x", "kind" with the column\'s mean']
    filled = np.append(*parameters())
    write_csv("full.csv", x=[1, 5, 3, 2], a=[1, 0, 1, 0.5], b=[0, 1, 0, 0.5], y=y, w=w)
    fit("full.csv", "--target=y", "--weight=w")
    assert filled.tolist() == np.append(*parameters()).tolist()


def test_dropping_rows_is_as_if_they_were_never_there():
    Path("gaps.csv").write_text(CLEAN + "3,pink,\n")
    summary = fit("gaps.csv", "--target=y", "--missing=drop")
    assert summary["warnings"] == ["dropped 2 rows with missing values"]
    assert summary["fingerprint"] == fingerprint(CLEAN.replace(",green,2\n", ""))


def test_levels_sort_by_value_if_all_are_numbers_and_otherwise_by_bytes():
    write_csv("data.csv", n=[10, 9, "9.0", -1], t=["b", "B", "10", "é"], skip=range(4), y="abab")
    fit("data.csv", "--target=y", "--categorical=n", "--ignore=skip")
    names = ["(intercept)", "n=-1", "n=9", "n=10", "t=10", "t=B", "t=b", "t=é"]
    assert list(show()["coefficients"]) == names


@pytest.mark.parametrize(
    ("labels", "options", "objective", "classes"),
    [
        (["yes", "no", "no", "yes"], [], "binary:logistic", ["no", "yes"]),
        (["yes", "no", "no", "yes"], ["--positive=no"], "binary:logistic", ["yes", "no"]),
        (["+1", "-1", "-1", "+1"], [], "binary:logistic", ["-1", "+1"]),
        ([0.9, 0.1, 0.1, 0.9], ["--objective=binary:logistic"], "binary:logistic", []),
        (["c", "a", "b", "a"], [], "multi:softprob", ["a", "b", "c"]),
        ([10, 9, 2, 9], ["--categorical=y"], "multi:softprob", ["2", "9", "10"]),
        ([10, 9, 2, 9], [], "reg:squarederror", []),
    ],
)
def test_the_target_chooses_the_objective(labels, options, objective, classes):
    summary = fit(write_csv("data.csv", x=range(4), y=labels), "--target=y", *options)
    assert (summary["objective"], show()["classes"]) == (objective, classes)
    assert ("multi:softprob" in str(summary["warnings"])) == (objective == "reg:squarederror")


def test_both_penguin_files_train():
    summary = fit(shared("tables/penguins.csv"), "--target=species")
    assert (summary["status"], summary["rows"], summary["features"]) == ("converged", 344, 10)
    summary = fit(shared("tables/penguins_raw.csv"), "--target=Species")
    identifiers, dates, filled = summary["warnings"]
    assert '"Individual ID": 190 levels in 344 rows look like identifiers' in identifiers
    assert 'line 2, column "Date Egg": 50 levels in 344 rows look like dates' in dates
    assert filled.startswith("filled 336 missing values")


def test_an_array_cut_anywhere_is_refused():
    arguments = write_arrays(np.eye(2), np.arange(2))
    whole = Path("x.npy").read_bytes()
    for length in range(0, len(whole), 7):
        Path("x.npy").write_bytes(whole[:length])
        assert "x.npy" in refusal("fit", *arguments)
