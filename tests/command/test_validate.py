"""Held-out metrics, against scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from support import (
    LOANS,
    MODEL,
    fit,
    generate,
    generate_sparse,
    predict_numbers,
    refusal,
    run,
    write_arrays,
    write_csv,
    write_libsvm,
)

WEIGHTS = np.random.default_rng(0).integers(4, size=400) / 2


def split(objective, **others):
    """Two files with weights. The features are rounded, so that many scores tie."""
    x, y = generate(objective, 400, 2)
    columns = {"a": x[:, 0].round(), "b": x[:, 1].round(), "w": WEIGHTS, "y": y, **others}
    write_csv("train.csv", id=range(200), **{name: all[:200] for name, all in columns.items()})
    write_csv("test.csv", **{name: all[200:] for name, all in reversed(columns.items())})
    options = "--target=y", "--weight=w", "--ignore=id", f"--objective={objective}"
    return ("train.csv", *options), y[200:], {"sample_weight": WEIGHTS[200:]}


@pytest.mark.parametrize(
    "options", [["--scale-pos-weight=3"], ["--positive=0"], ["--hidden=3", "--max-iter=9"]]
)
def test_a_binary_classifier(options):
    arguments, y, weights = split("binary:logistic")
    fit(*arguments, *options)
    without = MODEL.read_bytes()
    validation = fit(*arguments, *options, "--validate=test.csv")["validation"]
    assert MODEL.read_bytes() == without
    p, y = predict_numbers("test.csv")[:, 0], 1 - y if "--positive=0" in options else y
    assert len(set(p)) < 50
    expected = {
        "logloss": metrics.log_loss(y, p, **weights),
        "auc": metrics.roc_auc_score(y, p, **weights),
        "accuracy": metrics.accuracy_score(y, p > 0.5, **weights),
    }
    assert validation["metrics"] == pytest.approx(expected, rel=1e-13)
    assert validation["rows"] == np.count_nonzero(WEIGHTS[200:])
    text = run("fit", *arguments, *options, "--validate=test.csv").stdout
    assert f"\n  auc        {validation['metrics']['auc']}\n" in text


def test_softmax():
    arguments, y, weights = split("multi:softprob")
    found = fit(*arguments, "--validate=test.csv")["validation"]["metrics"]
    p = predict_numbers("test.csv")
    expected = {
        "mlogloss": metrics.log_loss(y, p, **weights),
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr", **weights),
        "accuracy": metrics.accuracy_score(y, p.argmax(axis=1), **weights),
    }
    assert found == pytest.approx(expected, rel=1e-13)


def test_counts_with_an_exposure_that_is_zero_in_dropped_rows():
    arguments, y, _ = split("count:poisson", t=WEIGHTS * 3)
    found = fit(*arguments, "--exposure=t", "--validate=test.csv")["validation"]["metrics"]
    lines, kept = Path("test.csv").read_text().splitlines(), np.flatnonzero(WEIGHTS[200:])
    Path("kept.csv").write_text("\n".join([lines[0], *(lines[1 + i] for i in kept)]))
    means = predict_numbers("kept.csv")[:, 0]
    expected = metrics.mean_poisson_deviance(y[kept], means, sample_weight=WEIGHTS[200:][kept])
    assert found == pytest.approx({"deviance": expected}, rel=1e-13)


def test_arrays_and_sparse_rows():
    x, y = generate_sparse("reg:squarederror", 100, 9)
    arrays = write_arrays(x.toarray(), y)
    assert "Pass --validate-labels" in refusal("fit", *arrays, "--validate=x.npy")
    for arguments in [(*arrays, "--validate-labels=y.npy"), (write_libsvm(x, y),)]:
        found = fit(*arguments, "--validate", arguments[0])["validation"]["metrics"]
        expected = metrics.root_mean_squared_error(y, predict_numbers(arguments[0])[:, 0])
        assert found == pytest.approx({"rmse": expected}, rel=1e-13)


def test_one_class_has_no_auc_and_a_new_level_is_reported():
    Path("test.csv").write_text(LOANS.read_text().split("\n")[0] + "\n1,2,0.1,4,boat,late\n")
    summary = fit(LOANS, "--target=outcome", "--validate=test.csv")
    assert summary["validation"]["metrics"]["auc"] is None
    warning = summary["warnings"][-1]
    assert warning.startswith("held-out rows: ")
    assert '"purpose"' in warning


@pytest.mark.parametrize(
    ("old", "new", "option", "message"),
    [
        ("income", "wage", "--l2=1", 'test.csv: there is no column "income"'),
        ("outcome", "end", "--l2=1", 'test.csv: there is no column "outcome"'),
        (",late", ",lost", "--l2=1", 'line 2, column "outcome": the training data has no class'),
        ("65900", "12k", "--l2=1", 'line 2, column "income"'),
        ("", "", "--model=test.csv", "this is an input"),
        ("", "", "--report=test.csv", "this is an input"),
    ],
)
def test_bad_rows_are_refused_before_training(old, new, option, message):
    text = LOANS.read_text().replace(old, new, 1)
    Path("test.csv").write_text(text)
    said = refusal("fit", LOANS, "--target=outcome", "--validate=test.csv", "--verbose", option)
    assert message in said
    assert "iteration" not in said
    assert (Path("test.csv").read_text(), MODEL.exists()) == (text, False)
