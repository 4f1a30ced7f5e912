"""Fits end at the optimum, as NumPy and other solvers see it."""

import gzip
from pathlib import Path

import numpy as np
import pytest

from support import (
    COMMAND,
    OBJECTIVES,
    fit,
    generate,
    loss_and_gradient,
    parameters,
    predict_numbers,
    read_encoded,
    required,
    row_losses,
    shared,
    write_arrays,
    write_csv,
)

# The optimal losses with l2 = 1, found with Newton solvers of other libraries.
TABLES = [
    ("breast_cancer", "diagnosis", "binary:logistic", 0.09454237474602),
    ("letter", "lettr", "multi:softprob", 0.8324402718400),
    ("shuttle", "Class", "multi:softprob", 0.1073585710215),
    ("diamonds", "cut", "multi:softprob", 0.9952844307905),
    ("diamonds", "price", "reg:squarederror", 639698.9212408),
    ("randhie", "mdvis", "reg:squaredlogerror", 0.3171114759572),
    ("randhie", "mdvis", "count:poisson", -0.3551833017315),
]
PRECISIONS = pytest.mark.parametrize(("dtype", "tolerance"), [("f64", 1e-8), ("f32", 1e-5)])


@PRECISIONS
@pytest.mark.parametrize(("name", "target", "objective", "optimum"), TABLES)
def test_public_tables(name, target, objective, optimum, dtype, tolerance):
    path = shared(f"tables/{name}.csv")
    summary = fit(path, f"--target={target}", f"--objective={objective}", f"--dtype={dtype}")
    loss, _ = loss_and_gradient(objective, *read_encoded(path, target))
    assert summary["status"] == "converged"
    assert loss == pytest.approx(optimum, rel=tolerance)
    assert summary["loss"] == pytest.approx(optimum, rel=tolerance)


@pytest.fixture
def fashion():
    def read(name, header):
        path = required(Path("/usr/share/datasets/fashion-mnist") / name)
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

    x = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784) / 255
    y = read("train-labels-idx1-ubyte.gz", 8)
    yield x, y, (*write_arrays(x, y), "--objective=multi:softprob")
    Path("x.npy").unlink()


@PRECISIONS
def test_fashion_mnist(fashion, dtype, tolerance):
    x, y, arguments = fashion
    assert fit(*arguments, f"--dtype={dtype}")["status"] == "converged"
    loss, _ = loss_and_gradient("multi:softprob", x, y)
    assert loss == pytest.approx(0.349892805738, rel=tolerance)


def test_fashion_mnist_is_held_once(fashion):
    measured = ["time", "--format=%M", "--output=peak", *COMMAND]
    fit(*fashion[2], "--precondition=none", "--max-iter=40", "--threads=2", command=measured)
    assert int(Path("peak").read_text()) * 1024 < 470e6


@pytest.mark.parametrize("precondition", ["auto", "scatter", "none"])
@pytest.mark.parametrize("columns", [5, 40])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_weights_penalty_and_metric(objective, columns, precondition):
    x, y = generate(objective, 700, columns)
    weight = np.random.default_rng(0).uniform(0.1, 3, len(y))
    write_csv("data.csv", **{f"c{i}": c for i, c in enumerate(x.T)}, y=y, w=weight)
    options = [f"--objective={objective}", f"--precondition={precondition}"]
    summary = fit("data.csv", "--target=y", "--weight=w", "--l2=2.5", *options)
    loss, gradient = loss_and_gradient(objective, x, y, 2.5, weight)
    assert summary["status"] == "converged"
    assert summary["loss"] == pytest.approx(loss, rel=1e-13)
    assert abs(gradient).max() < 1e-8

    w, b = parameters()
    losses, slopes = row_losses(objective, x @ w.T + b, y)
    mean = np.average(losses, weights=weight)
    # A deviance is twice the loss's excess over that of a perfect fit.
    perfect = np.log(np.maximum(y, 1e-300))[:, None]
    expected = {
        **{
            name: {"deviance": 2 * np.average(losses - row_losses(name, perfect, y)[0], 0, weight)}
            for name in {objective} & {"count:poisson", "reg:gamma", "reg:tweedie"}
        },
        "reg:pseudohubererror": {"mphe": mean},
        "reg:squarederror": {"rmse": np.sqrt(abs(2 * mean))},
        "reg:squaredlogerror": {"rmsle": np.sqrt(abs(2 * mean))},
        "reg:logistic": {"rmse": np.sqrt(np.average(slopes[:, 0] ** 2, weights=weight))},
    }.get(objective, {"mlogloss" if len(b) > 1 else "logloss": mean})
    assert summary["metrics"] == pytest.approx(expected, rel=1e-12)
    assert len(b) == 1 or abs(b.sum()) < 1e-14


@pytest.mark.parametrize(
    ("rows", "columns", "classes", "most_evaluations"),
    [
        (3000, 16, 26, 15),
        (4000, 60, 30, 60),
        (6000, 300, 10, 150),
        (9000, 700, 2, 80),
        (300, 5000, 2, 80),
    ],
)
def test_the_preconditioner_suits_each_shape(rows, columns, classes, most_evaluations):
    """The columns are unscaled and strongly correlated, which no diagonal could make up for."""
    x, y = generate("multi:softprob", rows, columns, classes)
    x = np.cumsum(x, axis=1) * np.geomspace(0.1, 100, columns)
    objective = "multi:softprob" if classes > 2 else "binary:logistic"
    summary = fit(*write_arrays(x, y), f"--objective={objective}")
    assert summary["status"] == "converged"
    assert summary["evaluations"] <= most_evaluations
    assert abs(loss_and_gradient(objective, x, y)[1] / np.append(x.std(axis=0), 1)).max() < 1e-7


def test_coefficients_settle_to_eight_digits():
    path = shared("tables/breast_cancer.csv")
    fit(path, "--target=diagnosis")
    x, y = read_encoded(path, "diagnosis")
    ours = np.append(*parameters())
    x1 = np.column_stack([x, np.ones(len(x))])
    p = 1 / (1 + np.exp(-x1 @ ours))
    hessian = (x1.T * (p * (1 - p))) @ x1 + np.diag([1.0] * x.shape[1] + [0.0])
    gradient = loss_and_gradient("binary:logistic", x, y)[1][0] * len(x)
    assert ours == pytest.approx(ours - np.linalg.solve(hessian, gradient), rel=1e-8)


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
@pytest.mark.parametrize(("factor", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e8)])
def test_a_rescaled_or_shifted_column_changes_no_prediction(objective, factor, shift):
    x, y = generate(objective, 500, 3)
    results = []
    for column in (x[:, 0], x[:, 0] * factor + shift):
        data = write_arrays(np.column_stack([column, x[:, 1:]]), y)
        assert fit(*data, f"--objective={objective}", "--l2=0")["status"] == "converged"
        results.append(predict_numbers("x.npy"))
    assert results[1] == pytest.approx(results[0], abs=1e-6)


@pytest.mark.parametrize("objective", ["reg:squarederror", "binary:logistic", "multi:softprob"])
def test_repeated_and_constant_columns_without_a_penalty(objective):
    x, y = generate(objective, 500, 3)
    plain = fit(*write_arrays(x, y), f"--objective={objective}", "--l2=0")
    padded = np.column_stack([x, x[:, 0], np.full(500, 0.1)])
    summary = fit(*write_arrays(padded, y), f"--objective={objective}", "--l2=0")
    assert summary["status"] == "converged"
    assert loss_and_gradient(objective, padded, y, 0)[0] == pytest.approx(plain["loss"], rel=1e-12)
    constant, repeated = summary["warnings"]
    assert constant.startswith('"x4" is constant')
    assert repeated.startswith('the columns "x0", "x3" are collinear')
    assert plain["warnings"] == []


NIST_DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": 1}


@pytest.mark.parametrize("name", [*NIST_DEGREES, *(f"Wampler{i}" for i in range(1, 6))])
def test_nist_linear_regressions_have_six_digits_or_a_warning(name):
    lines = shared(f"nist-linear/{name}.dat").read_text().splitlines()
    certified = [float(line.split()[1]) for line in lines[30:45] if line.lstrip().startswith("B")]
    y, *columns = np.loadtxt(lines[60:]).T
    x = np.column_stack([c**k for c in columns for k in range(1, NIST_DEGREES.get(name, 5) + 1)])
    options = ["--no-intercept"] if name.startswith("NoInt") else []
    arguments = (*write_arrays(x, y), "--objective=reg:squarederror", "--l2=0", *options)
    summary = fit(*arguments)
    if name == "Filip":
        assert "nearly collinear" in summary["warnings"][0]
        assert summary["loss"] == pytest.approx(0.795851382172941e-3 / 2 / 82, rel=1e-6)
        return
    assert (summary["status"], summary["warnings"]) == ("converged", [])
    w, b = parameters()
    assert np.append(b, w)[len(options) :] == pytest.approx(certified, rel=1e-6, abs=0)


@pytest.mark.parametrize("dtype", ["f64", "f32"])
@pytest.mark.parametrize("labels", ["aabbbb", "aabbcc"])
def test_separable_classes_without_a_penalty_are_not_called_converged(labels, dtype):
    write_csv("data.csv", x=range(6), y=labels)
    summary = fit("data.csv", "--target=y", "--l2=0", f"--dtype={dtype}", status=1)
    assert "no optimum exists" in summary["warnings"][0]
    assert np.isfinite(np.append(*parameters())).all()


@pytest.mark.parametrize(("dtype", "tolerance"), [("f64", 1e-10), ("f32", 1e-5)])
def test_far_more_columns_than_rows(dtype, tolerance):
    rng = np.random.default_rng(0)
    x = rng.poisson(np.exp(rng.normal(3, 1.5, 2000)), (200, 2000)).astype(float)
    y = rng.normal(size=200)
    centred = x - x.mean(axis=0)
    dual = np.linalg.solve(centred @ centred.T + np.eye(200), y - y.mean())
    optimum = (dual @ dual + np.square(dual @ centred).sum()) / 2 / 200
    summary = fit(*write_arrays(x, y), f"--dtype={dtype}")
    assert (summary["status"], summary["iterations"] < 20) == ("converged", True)
    assert summary["loss"] == pytest.approx(optimum, rel=tolerance, abs=0)


@pytest.mark.parametrize("columns", [100, 1500])
def test_softmax_with_a_tiny_optimal_loss(columns):
    rng = np.random.default_rng(0)
    x = rng.poisson(np.exp(rng.normal(5, 2, columns)), (30, columns)).astype(float)
    arguments = (*write_arrays(x, np.arange(30) % 3), "--objective=multi:softprob")
    narrow, wide = fit(*arguments, "--dtype=f32"), fit(*arguments)
    assert narrow["status"] == wide["status"] == "converged"
    assert narrow["loss"] == pytest.approx(wide["loss"], rel=1e-5, abs=0)
    gradient = loss_and_gradient("multi:softprob", x, np.arange(30) % 3)[1]
    assert abs(gradient).max() < 1e-4 * abs(parameters()[0]).max() / 30


@pytest.mark.parametrize("dtype", ["f64", "f32"])
@pytest.mark.parametrize(
    ("x", "y", "options"),
    [
        ([1, 2, 3, 3, 4, 5], "aaabbb", []),
        ("uuuvvvww", "abcabcab", []),
        ("uuuuvvvww", "abababaaa", []),
        ("uuuvvvww", [1, 2, 3, 5, 4, 9, 0, 0], ["--objective=count:poisson"]),
    ],
)
def test_some_rows_that_are_separable_are_not_called_converged(x, y, options, dtype):
    write_csv("data.csv", x=x, y=y)
    summary = fit("data.csv", "--target=y", "--l2=0", f"--dtype={dtype}", *options, status=1)
    assert "no optimum exists" in summary["warnings"][0]


def test_an_outlier_that_is_predicted_with_certainty_is_no_separation():
    write_csv("data.csv", x=[1, 2, 3, 4, 5, 6, 500], y="aababbb")
    assert fit("data.csv", "--target=y", "--l2=0")["warnings"] == []


def test_the_metric_is_the_saved_models_even_where_it_loses_digits():
    x, y = generate("reg:squarederror", 300, 1)
    summary = fit(*write_arrays(np.round(x) * 128 + 1.7e9, y), "--dtype=f32")
    assert 'column "x0" is so far from zero' in summary["warnings"][0]
    errors = predict_numbers("x.npy")[:, 0] - y
    assert summary["metrics"]["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-2)


def test_plain_lbfgs_does_not_call_a_crawl_converged():
    x, y = generate("binary:logistic", 500, 3)
    data = write_arrays(x * [1e12, 1, 1], y)
    assert fit(*data, "--precondition=none", "--max-iter=3000", status=1)["status"] == "stalled"


def test_logistic_and_logitraw_are_one_model():
    data = write_arrays(*generate("binary:logistic", 200, 3))
    fingerprint = fit(*data, "--objective=binary:logistic")["fingerprint"]
    probabilities = predict_numbers("x.npy")
    assert fit(*data, "--objective=binary:logitraw")["fingerprint"] == fingerprint
    assert 1 / (1 + np.exp(-predict_numbers("x.npy"))) == pytest.approx(probabilities, rel=1e-15)


def test_squared_log_error_with_a_constant_column():
    write_csv("data.csv", x=[7, 7, 7], y=[1, 1, 1000])
    fit("data.csv", "--target=y", "--objective=reg:squaredlogerror")
    assert predict_numbers("data.csv") == pytest.approx(4004 ** (1 / 3) - 1, rel=1e-8)


def test_a_weight_is_a_count_of_rows():
    x, y = generate("binary:logistic", 60, 1)
    counts = np.arange(60) % 3
    fit(write_csv("a.csv", x=x[:, 0], y=y, w=counts), "--target=y", "--weight=w")
    weighted = np.append(*parameters())
    fit(write_csv("b.csv", x=x[:, 0].repeat(counts), y=y.repeat(counts)), "--target=y")
    assert weighted == pytest.approx(np.append(*parameters()), rel=1e-8)


def test_limits_that_the_user_sets_end_with_status_0():
    data = write_arrays(*generate("binary:logistic", 100, 3))
    assert (
        fit(*data, "--max-iter=2").items() >= {"status": "max_iterations", "iterations": 2}.items()
    )
    summary = fit(*data, "--max-eval=1")
    assert (summary["status"], summary["evaluations"]) == ("max_evaluations", 1)
    assert summary["loss"] == summary["initial_loss"] == pytest.approx(np.log(2))


def test_a_loss_that_overflows_is_reported():
    write_csv("data.csv", x=[1, 2, 3], y=[1e200, 0.5, 3])
    summary = fit("data.csv", "--target=y", status=1)
    assert (summary["status"], summary["loss"]) == ("not_finite", None)
