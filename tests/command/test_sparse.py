"""LIBSVM files, and columns of many levels."""

from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression

from support import (
    EVERYDAY,
    MODEL,
    fit,
    generate_sparse,
    loss_and_gradient,
    parameters,
    predict_numbers,
    refusal,
    run,
    shared,
    show,
    write_arrays,
    write_csv,
    write_libsvm,
    write_shops,
)


@pytest.mark.parametrize(("name", "features"), [("heart_scale", 13), ("agaricus.train", 126)])
def test_liblinears_optimum(name, features):
    path = shared(f"libsvm/{name}")
    x, y = load_svmlight_file(path)
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    # LIBLINEAR would penalise an intercept.
    w = LogisticRegression(solver="liblinear", fit_intercept=False, tol=1e-12).fit(x, y).coef_[0]
    optimum = (np.logaddexp(0, np.where(y > 0, -1, 1) * (x @ w)).sum() + w @ w / 2) / len(y)
    summary = fit(path, "--no-intercept")
    assert (summary["status"], summary["features"]) == ("converged", features)
    assert summary["loss"] == pytest.approx(optimum, rel=1e-11)
    np.testing.assert_allclose(parameters()[0][0], w, atol=1e-5)


@pytest.mark.parametrize("columns", [30, 20_000])
@pytest.mark.parametrize(
    "objective", ["binary:logistic", "multi:softprob", "count:poisson", "reg:squarederror"]
)
def test_the_gradient_vanishes(objective, columns):
    x, y = generate_sparse(objective, 2000, columns)
    summary = fit(write_libsvm(x, y), f"--objective={objective}")
    loss, gradient = loss_and_gradient(objective, x, y)
    assert summary["status"] == "converged"
    assert summary["loss"] == pytest.approx(loss, rel=1e-12)
    assert abs(gradient).max() < 1e-8


@pytest.mark.parametrize(("dtype", "far"), [("f64", 1e12), ("f32", 1e6)])
@pytest.mark.parametrize("columns", [12, 20_000])
def test_a_column_far_from_zero_and_a_constant_one(dtype, far, columns):
    x, y = generate_sparse("binary", 2000, columns)
    near = np.round(8 * (y + np.random.default_rng(0).normal(size=len(y)))) / 8
    losses = []
    for first in (near, near + far):
        wider = sparse.hstack([np.c_[first, np.full(len(y), 0.7)], x], "csr")
        summary = fit(write_libsvm(wider, y), f"--dtype={dtype}")
        assert summary["status"] == "converged"
        losses.append(summary["loss"])
    assert losses[1] == pytest.approx(losses[0], rel=1e-12 if dtype == "f64" else 1e-5)


def test_a_network_starts_small_and_a_dense_model_can_be_the_start():
    x, y = generate_sparse("binary", 900, 400)
    data = write_libsvm(x, y, first=0)
    assert fit(data, "--hidden=4", "--max-iter=1")["initial_loss"] < 0.8
    optimum = fit(*write_arrays(x.toarray(), y))["loss"]
    assert "has no index 0" in run("predict", MODEL, write_libsvm(x, y, name="from1")).stderr
    warm = fit(data, f"--init={MODEL}", "--model=warm")
    assert warm["initial_loss"] == pytest.approx(optimum, rel=1e-12)


def test_an_l1_term_on_wide_rows():
    x, y = generate_sparse("binary", 2000, 20_000)
    assert fit(write_libsvm(x, y), "--l1=1", "--l2=0.1")["status"] == "converged"
    w, gradient = (
        parameters()[0][0],
        loss_and_gradient("binary:logistic", x, y, 0.1)[1][0, :-1] * len(y),
    )
    assert 0 < np.count_nonzero(w) < 1000
    np.testing.assert_allclose(gradient[w != 0], -np.sign(w[w != 0]), atol=1e-5)
    assert abs(gradient[w == 0]).max() <= 1


@pytest.mark.parametrize("options", [[], ["--dtype=f32"], ["--hidden=4", "--max-iter=3"]])
def test_predictions_do_not_depend_on_the_storage(options):
    x, y = generate_sparse("multi", 700, 2500, per_row=40)
    dense, rows = write_arrays(x.toarray(), y), [write_libsvm(x, y, first=0)]
    for data in (dense, rows):
        fit(*data, "--objective=multi:softprob", *options, *["--max-iter=3"] * (len(options) < 2))
        assert run("predict", MODEL, rows[0]).stdout == run("predict", MODEL, dense[0]).stdout


def test_every_way_of_running_gives_one_file():
    data = write_libsvm(*generate_sparse("multi", 9000, 3000))
    files = set()
    for way in ("--threads=1", "--threads=7", "--isa=scalar", "--device=reference"):
        fit(data, "--objective=multi:softprob", "--max-iter=5", way)
        files.add(MODEL.read_bytes())
    assert len(files) == 1


def test_libsvm_as_it_is_written():
    Path("plain").write_text("1 1:2 3:1\n-1\n-1 2:0.5\n1 1:1\n")
    Path("odd").write_bytes(
        b"# note\r\n+1 qid:4 3:1\t1:2e0 # 9:9\r\n\r\n-1 2:0\r\n -1 2:.5 \r\n1.0 1:1"
    )
    fit("plain")
    model = MODEL.read_bytes()
    fit("odd")
    assert MODEL.read_bytes() == model
    assert list(show()["coefficients"]) == ["(intercept)", "x1", "x2", "x3"]
    Path("new").write_text("0 1:2 3:1\n0 0:5 1:2 3:1 77:1\n")
    first, second = predict_numbers("new")
    assert first == second
    assert "left out 2 values" in run("predict", MODEL, "new").stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 2:1 2:3", "the index 2 is there twice"),
        ("1 2:x", '"2:x" has a value that is not a finite number'),
        ("1 2:", '"2:" has a value that'),
        ("1 -2:1", '"-2:1" has an index that is not from 0 to'),
        ("1 999999999999:1", "has an index that"),
        ("1 2", '"2" is not INDEX:VALUE'),
        ("1,2 3:1", '"1,2" is not a label'),
    ],
)
def test_bad_libsvm(line, cause):
    Path("data").write_text(f"0 1:1\n\n{line}\n")
    message = refusal("fit", "data")
    assert "data, line 3: " in message
    assert cause in message


def indicators(column):
    import pandas

    return pandas.get_dummies(column).astype(float).mask(column.isna())


@pytest.mark.parametrize("l2", [0, 1])
def test_many_levels_reach_the_optimum_of_their_indicators(l2):
    import pandas

    summary = fit(*write_shops(rows=9000, shops=300), f"--l2={l2}")
    frame = pandas.read_csv("shops.csv")
    parts = [frame["price"], indicators(frame["shop"]).fillna(0), indicators(frame["kind"])]
    x = np.column_stack([part.fillna(part.mean()) for part in parts])
    loss, gradient = loss_and_gradient("count:poisson", x, frame["y"].to_numpy(), l2)
    assert summary["status"] == "converged"
    assert summary["loss"] == pytest.approx(loss, rel=1e-11)
    assert abs(gradient[:, :-1][parameters()[0] != 0]).max() < 1e-7
    assert any('in "shop" as no level' in line for line in summary["warnings"])
    w, b = parameters()
    np.testing.assert_allclose(predict_numbers("shops.csv"), np.exp(x @ w.T + b), rtol=1e-12)


def test_a_large_table_of_indicators_loses_nothing_by_sparse_rows():
    import pandas

    data = write_shops(rows=70_000, shops=250)
    frame = pandas.read_csv("shops.csv")
    parts = [frame["price"], *(indicators(frame[name]) for name in ("shop", "kind"))]
    x = np.column_stack([part.fillna(part.mean()) for part in parts])
    assert x.size > 2**24
    summary = fit(*data, "--l2=0")
    loss, gradient = loss_and_gradient("count:poisson", x, frame["y"].to_numpy(), 0)
    assert summary["status"] == "converged"
    assert summary["loss"] == pytest.approx(loss, rel=1e-11)
    w, b = parameters()
    free = np.append(w[0] != 0, True)
    assert abs(gradient[0, free]).max() < 1e-7

    design = np.c_[x - np.eye(x.shape[1])[0] * 50, np.ones(len(x))][:, free]
    variances = np.diag(np.linalg.inv(design.T @ (design * np.exp(x @ w.T + b))))
    errors = show()["statistics"]["standard_errors"]
    assert errors["price"] == pytest.approx(variances[0] ** 0.5, rel=1e-6)

    for way in ("--threads=1", "--memory=30MB"):
        assert fit(*data, "--l2=0", way)["fingerprint"] == summary["fingerprint"]
    assert fit(*data, "--l2=0", "--dtype=f32")["loss"] == pytest.approx(loss, rel=1e-5)


def test_many_levels_are_never_expanded():
    rows = np.arange(200_000)
    write_csv("data.csv", user=[f"u{i}" for i in rows * 7 % 50_000], y=np.sin(rows))
    capped = ["bash", "-c", 'ulimit -v 2000000; exec "$@"', "-"]  # They would take 80 GB.

    assert fit("data.csv", "--target=y", command=[*capped, *EVERYDAY])["features"] == 50_000
