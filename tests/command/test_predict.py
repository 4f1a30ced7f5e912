from pathlib import Path

import numpy as np
import pytest

from support import (
    LOANS,
    MODEL,
    fit,
    generate,
    parameters,
    predict,
    predict_numbers,
    refusal,
    run,
    show,
    write_arrays,
    write_csv,
)


def test_softmax_outputs():
    x, y = generate("multi", 200, 4)
    fit(*write_arrays(x, y), "--objective=multi:softprob")
    w, b = parameters()
    z = x @ w.T + b
    assert predict("x.npy")[0] == ["p_0", "p_1", "p_2"]
    assert predict_numbers("x.npy") == pytest.approx(
        np.exp(z) / np.exp(z).sum(1)[:, None], rel=1e-13
    )
    assert predict_numbers("x.npy", "--as=margin") == pytest.approx(z, abs=1e-14)
    labels = (["prediction"], [[str(k)] for k in z.argmax(axis=1)])
    assert predict("x.npy", "--as=label") == labels
    fit("x.npy", "--labels=y.npy", "--objective=multi:softmax")
    assert predict("x.npy") == labels


def test_logistic_and_logitraw_are_one_model():
    data = write_arrays(*generate("binary:logistic", 200, 4))
    logistic = fit(*data, "--objective=binary:logistic")
    p = predict_numbers("x.npy")
    assert fit(*data, "--objective=binary:logitraw")["fingerprint"] == logistic["fingerprint"]
    assert p == pytest.approx(1 / (1 + np.exp(-predict_numbers("x.npy"))), rel=1e-15)
    assert (predict_numbers("x.npy", "--as=probability") == p).all()
    assert (predict_numbers("x.npy", "--as=label") == (p > 0.5)).all()


@pytest.mark.parametrize("dtype", ["f64", "f32"])
def test_a_row_alone_and_among_ten_thousand(dtype):
    x, y = generate("multi", 10_001, 300, classes=10)
    fit(
        *write_arrays(x[:200], y[:200]),
        "--objective=multi:softprob",
        f"--dtype={dtype}",
        "--max-iter=2",
        "--precondition=none",
    )
    np.save("all.npy", x)
    together = predict("all.npy")[1]
    for row in (0, 4321, 10_000):
        np.save("one.npy", x[row : row + 1])
        assert predict("one.npy")[1] == [together[row]]


def test_numbers_are_in_their_shortest_exact_form():
    data = write_arrays(*generate("binary:logistic", 100, 2))
    fit(*data)
    assert all(cell == repr(float(cell)) for (cell,) in predict("x.npy")[1])
    fit(*data, "--dtype=f32")
    assert all(cell == str(np.float32(cell)) for (cell,) in predict("x.npy")[1])


def test_columns_match_by_name_and_gaps_are_reported():
    fit(write_csv("data.csv", x=[1, 2, 6], kind="aba", y=[1.5, 2, 5]), "--target=y")
    c = show()["coefficients"]
    write_csv("new.csv", kind=["b", "new", "a"], other=["?", 1, ""], x=[4, 4, ""])
    expected = np.array([4 * c["x"] + c["kind=b"], 4 * c["x"], 3 * c["x"] + c["kind=a"]])
    assert predict_numbers("new.csv")[:, 0] == pytest.approx(expected + c["(intercept)"])
    warnings = run("predict", MODEL, "new.csv").stderr
    assert 'filled 1 missing value in "x"' in warnings
    assert 'counted 1 cell in "kind" as no level' in warnings


def test_a_blank_line_in_a_single_column_is_a_row():
    fit(write_csv("data.csv", x=[1, 2, 6], y=[1.5, 2, 5]), "--target=y")
    Path("new.csv").write_text("x\n3\n\n5\n\n")
    first, second, _ = predict("new.csv")[1]
    assert first == second


def test_arrays_match_by_position():
    x, y = generate("reg:squarederror", 50, 3)
    np.save("wide.npy", np.column_stack([y, x]))
    np.save("x.npy", x)
    np.save("narrow.npy", x[:, :2])
    fit("wide.npy", "--target=x0")
    assert predict("wide.npy") == predict("x.npy")
    assert "the array has 2 columns, but the model takes 3" in refusal(
        "predict", MODEL, "narrow.npy"
    )


def test_kept_cells_and_labels_stay_text():
    ids = ["=1+1", "-5", 'a,"b"', "@x"]
    fit(
        write_csv("data.csv", id=ids, x=range(4), y=["=no"] * 2 + ["yes"] * 2),
        "--target=y",
        "--ignore=id",
    )
    header, rows = predict("data.csv", "--keep=id,x", "--as=label")
    assert header == ["id", "x", "prediction"]
    assert rows == [
        ["'=1+1", "0", "'=no"],
        ["-5", "1", "'=no"],
        ['a,"b"', "2", "yes"],
        ["'@x", "3", "yes"],
    ]


def test_output_goes_to_a_file_or_nowhere():
    fit(LOANS, "--target=amount")
    assert run("predict", MODEL, LOANS, "--output=out.csv").stdout == ""
    written = Path("out.csv").read_text()
    assert written == run("predict", MODEL, LOANS).stdout
    lines = LOANS.read_text().splitlines()
    Path("bad.csv").write_text("\n".join([*lines[:3], "lots" + lines[3]]))
    for arguments, message in [
        (["bad.csv"], 'bad.csv, line 4, column "income"'),
        ([write_csv("short.csv", income=[1])], 'there is no column "rate" for the model'),
        ([LOANS, "--as=label"], "a reg:squarederror model has no labels"),
        ([LOANS, "--keep=id"], 'there is no column "id" for --keep'),
        (["out.csv"], "this is an input"),
    ]:
        assert message in refusal("predict", MODEL, *arguments, "--output=out.csv")
        assert Path("out.csv").read_text() == written
