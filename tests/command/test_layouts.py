"""Which lines of a file are rows, and which cells are columns."""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from support import (
    COMMAND,
    MODEL,
    fit,
    mpirun,
    predict,
    predict_numbers,
    refusal,
    ridge,
    run,
    sample,
    show,
)

A, B, Y = sample()


def lines(*columns, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def save(text, name="data"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize("header", ["", "a,b\n", "0,1\n"])
@pytest.mark.parametrize("labels_header", ["", "y\n"])
def test_either_file_may_lack_its_header(header, labels_header):
    arguments = save(header + lines(A, B)), "--labels", save(labels_header + lines(Y), "labels")
    summary = fit(*arguments)
    loss, predictions = ridge(Y, A, B)
    assert summary["loss"] == loss
    assert len(summary["warnings"]) == (not header) + (not labels_header)
    assert predict_numbers("data")[:, 0] == predictions
    run("verify", MODEL, *arguments)


def test_files_without_a_header_on_several_ranks():
    arguments = save(lines(A, B)), "--labels", save(lines(Y), "labels")
    expected = fit(*arguments)["fingerprint"]
    assert fit(*arguments, command=[*mpirun(2), *COMMAND])["fingerprint"] == expected


def test_whole_numbers_and_words_without_a_header():
    age, kind = np.arange(24) * 7 % 11 + 20, np.resize(["red", "blue", "red"], 24)
    labels = save(lines(np.where(Y > 0, "yes", "no")), "labels")
    assert fit(save(lines(age, kind)), "--labels", labels)["rows"] == 24
    assert list(show()["coefficients"])[1:] == ["x0", "x1=blue", "x1=red"]


@pytest.mark.parametrize(
    ("header", "label", "is_doubted"),
    [("0,1", "0", False), ("2019,2020", "total", False), ("2019,2020", "2021", True)],
)
def test_numbers_may_be_names(header, label, is_doubted):
    arguments = save(f"{header}\n{lines(A, B)}"), "--labels", save(f"{label}\n{lines(Y)}", "labels")
    summary = fit(*arguments)
    assert summary["loss"] == ridge(Y, A, B)[0]
    assert ("--header-line none" in str(summary["warnings"])) == is_doubted
    assert fit(*arguments, "--header-line=1")["warnings"] == []


def test_a_first_label_that_is_no_name_is_told_of():
    arguments = save("a,b\n" + lines(A[1:], B[1:])), "--labels", save(lines(Y), "labels")
    assert "are taken as headers" in fit(*arguments)["warnings"][0]


def test_columns_without_a_header_are_named_by_position():
    loss, _ = ridge(Y, A, B)
    assert "pass --header-line none" in refusal("fit", save(lines(A, B, Y)), "--target=y")
    assert fit("data", "--target=x2")["loss"] == loss
    labels = "--labels", save(lines(Y), "labels")
    assert "--header-line none" in fit("-", *labels, input=lines(A, B))["warnings"][0]
    assert fit("-", *labels, "--header-line=none", input=lines(A, B))["loss"] == loss


@pytest.mark.parametrize("again", ["plan,churn\n", '\ufeff"Plan","Churn"\r\n', " plan , churn,\n"])
def test_a_header_that_comes_again_is_left_out(again):
    rows = lines(["basic", "plus", "plus"] * 4, ["yes", "no", "no", "yes"] * 3)
    clean = fit(save("plan,churn\n" + rows * 2), "--target=churn")
    expected = predict("data")
    joined = fit(save("plan,churn\n" + rows + again + rows), "--target=churn")
    assert joined["fingerprint"] == clean["fingerprint"]
    assert joined["warnings"] == ["data: detected the header again from line 14, left out"]
    assert predict("data") == expected


def test_rows_that_could_be_the_header_stay():
    summary = fit(save("on,y\n" + "on,y\non,n\noff,y\noff,n\noff,y\n" * 3), "--target=y")
    assert summary["rows"] == 15
    assert "the header's names are among the levels" in summary["warnings"][0]
    labels = save("y\n" + lines(np.where(Y > 0, "y", "n")), "labels")
    summary = fit(save("a,b\n" + lines(A, B)), "--labels", labels)
    assert (summary["rows"], summary["warnings"]) == (24, [])


@pytest.mark.parametrize(
    ("first", "second", "is_doubted"),
    [('"', '"', True), ('"Old Town', 'Hull"', True), ('"1, High St,\nLeeds"', "Hull", False)],
)
def test_rows_between_two_stray_quotes_are_told_of(first, second, is_doubted):
    town = ["Leeds", "York"] * 12
    town[5], town[9] = first, second
    warnings = fit(save("a,town,y\n" + lines(A, town, Y)), "--target=y")["warnings"]
    assert ('line 7, column "town": a quote opens' in str(warnings)) == is_doubted


@pytest.mark.parametrize(
    ("name", "delimiter"), [('"{}"', " "), ('"car {}"', ","), ("{}", ";"), ("gene{}", "\t")]
)
def test_row_names_as_r_writes_them(name, delimiter):
    names = [name.format(n + 1) for n in range(24)]
    save(delimiter.join(['"a"', '"b"', '"y"\n']) + lines(names, A, B, Y, delimiter=delimiter))
    loss, predictions = ridge(Y, A, B)
    assert fit("data", "--target=y")["loss"] == loss
    assert predict_numbers("data")[:, 0] == predictions


def test_a_comma_in_every_row_is_not_taken_for_row_names():
    text = "name,y\n" + lines([f"Smith{n}, J" for n in range(24)], Y)
    assert "If each row begins with a row name" in refusal("fit", save(text), "--target=y")


@pytest.mark.parametrize("form", ["{} {} {}\n", "{:>8} {:>8} {:>8}  \r\n", '"{}" "{}" "{}"\n'])
def test_spaces_between_the_columns(form):
    text = "".join(form.format(*row) for row in ["aby", *zip(A, B, Y, strict=True)])
    assert fit(save(text), "--target=y")["loss"] == ridge(Y, A, B)[0]
    assert "the row has 2 cells" in refusal(
        "fit", save(text + "1  2\n"), "--target=y", "--delimiter=space"
    )


def test_spaces_in_a_single_column_are_text():
    save("home town\n" + "New York\nSt Ives\n" * 12)
    fit("data", "--labels", save("y\n" + lines(Y), "labels"))
    assert "home town=St Ives" in show()["coefficients"]
    assert len(predict("data")[1]) == 24


def test_a_repeated_name_is_an_error_only_where_it_is_used():
    save("a,note,note,y\n" + lines(A, B, -B, Y))
    loss, predictions = ridge(Y, A)
    assert fit("data", "--target=y", "--ignore=Note", "--validate=data")["loss"] == loss
    assert predict_numbers("data")[:, 0] == predictions
    for arguments in [
        ("fit", "data", "--target=note"),
        ("fit", "data", "--target=y", "--weight=note"),
        ("predict", MODEL, "data", "--keep=note"),
        ("predict", MODEL, save("a,a\n1,2\n", "other")),
    ]:
        assert "line 1: two columns are named" in refusal(*arguments)


def npz():
    np.savez(archive := io.BytesIO(), x=A)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b'{"a":1,"y":2}\n{"a":2,"y":3}\n', "it is JSON"),
        (b'[\n  {\n    "a": 1\n  }\n]', "it is JSON"),
        (b"<!DOCTYPE html>\n<html>", "it is HTML"),
        (b"1,2 1:0.5 2:1\n", '"1,2" is not a label'),
        (npz(), "it is a NumPy .npz archive"),
        (pickle.dumps([1.5, 2.5]), "it is a pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(contents, message):
    Path("data").write_bytes(contents)
    assert message in refusal("fit", "data", "--target=y")


def test_libsvm_with_row_weights():
    weight = np.resize([1, 2, 0.5], 24)
    save("".join(map("{}:{} 1:{} 2:{}\n".format, Y, weight, A, B)))
    loss, predictions = ridge(Y, A, B, weight=weight)
    assert fit("data")["loss"] == loss
    assert predict_numbers("data")[:, 0] == predictions
    run("verify", MODEL, "data")
    assert fit(save("0:2 1:1\n1:3 1:2\n0 2:1\n1:0 2:5\n"))["rows"] == 3


def test_libsvm_without_labels():
    fit(save("".join(map("{} 1:{} 2:{}\n".format, Y, A, B))))
    expected = predict(save("0 1:2 2:-1\n0\n0 2:3\n"))
    assert predict(save("1:2 2:-1\n\n# A comment\n 2:3\n\n")) == expected
    assert "the LIBSVM text has no labels" in refusal("fit", "data")
    assert fit("data", "--labels", save("y\n1\n2\n4.5\n", "labels"))["rows"] == 3
