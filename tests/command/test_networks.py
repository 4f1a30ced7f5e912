"""`fit --hidden` and `--init`, against a network in NumPy."""

import hashlib
from pathlib import Path

import numpy as np
import pytest

from support import (
    COMMAND,
    LOANS,
    MODEL,
    OBJECTIVES,
    fit,
    generate,
    layers,
    predict_numbers,
    refusal,
    row_losses,
    run,
    shared,
    show,
    write_arrays,
    write_csv,
)

# Each function, and its derivative from its value.
ACTIVATIONS = {
    "tanh": (np.tanh, lambda h: 1 - h**2),
    "relu": (lambda z: np.maximum(z, 0), lambda h: h > 0),
    "sigmoid": (lambda z: 1 / (1 + np.exp(-z)), lambda h: h * (1 - h)),
    "identity": (lambda z: z, np.ones_like),
}


def evaluate(objective, activation, x, y, l2=1.0):
    """The saved network's margins, its loss, and its gradient's largest element."""
    function, derivative = ACTIVATIONS[activation]
    stack, inputs = layers(), [x]
    for w, b in stack[:-1]:
        inputs.append(function(inputs[-1] @ w.T + b))
    z = inputs[-1] @ stack[-1][0].T + stack[-1][1]
    losses, slopes = row_losses(objective, z, y)
    largest = 0
    for (w, _), h in zip(stack[::-1], inputs[::-1], strict=True):
        largest = max(largest, abs(slopes.T @ h + l2 * w).max(), abs(slopes.sum(axis=0)).max())
        slopes = slopes @ w * derivative(h)
    penalty = l2 / 2 * sum((w**2).sum() for w, _ in stack)
    return z, (losses.sum() + penalty) / len(x), largest / len(x)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_every_objective_and_activation(activation, objective):
    x, y = generate(objective, 200, 3)
    options = [f"--objective={objective}", "--hidden=4,3", f"--activation={activation}"]
    summary = fit(*write_arrays(x, y), *options)
    z, loss, gradient = evaluate(objective, activation, x, y)
    assert summary["loss"] == pytest.approx(loss, rel=1e-12)
    assert summary["loss"] < summary["initial_loss"]
    assert predict_numbers("x.npy", "--as=margin") == pytest.approx(z, rel=1e-11, abs=1e-13)
    if activation != "relu":
        assert (summary["status"], gradient < 1e-7) == ("converged", True)


def test_every_preconditioner_starts_from_glorot_weights_for_standardised_columns():
    x, y = generate("binary:logistic", 500, 20)
    x = x * np.geomspace(1e-2, 1e4, 20) + 100
    starts = []
    for precondition in ("auto", "scatter", "none"):
        options = ["--hidden=100", "--max-iter=0", f"--precondition={precondition}"]
        fit(*write_arrays(x, y), *options)
        starts.append(np.concatenate([np.append(w, b) for w, b in layers()]))
    assert starts[1] == pytest.approx(starts[0], rel=1e-12)
    assert starts[2] == pytest.approx(starts[0], rel=1e-12)
    (w, b), (top, last) = layers()
    uniform = w * x.std(axis=0) / np.sqrt(6 / 120)
    assert 0.99 < abs(uniform).max() < 1
    assert (uniform.mean(), uniform.var()) == pytest.approx((0, 1 / 3), abs=0.03)
    assert (x @ w.T + b).mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert (abs(top).max(), last[0]) == pytest.approx((np.sqrt(6 / 101), 0), rel=0.05)
    assert (
        fit("x.npy", "--labels=y.npy", *options, "--seed=1")["loss"]
        != fit("x.npy", "--labels=y.npy", *options)["loss"]
    )


def test_each_preconditioner_gets_lower_on_letter_in_a_third_of_the_iterations():
    def loss(precondition, iterations):
        options = ["--hidden=64,32", f"--precondition={precondition}", f"--max-iter={iterations}"]
        return fit(shared("tables/letter.csv"), "--target=lettr", *options)["loss"]

    assert loss("auto", 100) < loss("scatter", 100) < loss("none", 300)


def test_memory_does_not_grow_with_rows_times_width():
    measured = ["time", "--format=%M", "--output=peak", *COMMAND]
    data = write_arrays(*generate("binary:logistic", 200_000, 2))
    fit(*data, "--hidden=256", "--max-iter=1", "--threads=2", command=measured)
    assert int(Path("peak").read_text()) * 1024 < 200_000 * 256 * 8 / 5


def test_the_fingerprint_covers_each_layer_and_show_describes_them():
    summary = fit(LOANS, "--target=outcome", "--hidden=5,4", "--max-eval=9")
    assert (summary["status"], summary["evaluations"]) == ("max_evaluations", 9)
    stored = b"".join(w.tobytes() + b.tobytes() for w, b in layers())
    assert summary["fingerprint"] == hashlib.sha256(stored).hexdigest()
    assert show()["widths"] == [8, 5, 4, 3]
    assert "8 x 5 x 4 x 3, 84 parameters" in run("show", MODEL).stdout


def test_l1_and_no_intercept_reach_every_layer():
    data = write_arrays(*generate("reg:squarederror", 300, 4))
    fit(*data, "--hidden=8", "--l1=10", "--no-intercept", "--max-iter=200")
    for w, b in layers():
        assert 0 < (w == 0).sum() < w.size
        assert not b.any()


@pytest.mark.parametrize("hidden", [[], ["--hidden=6", "--activation=relu"]])
def test_init_goes_on_from_a_model_and_records_it(hidden):
    first = fit(LOANS, "--target=outcome", *hidden, "--max-iter=2", "--model=first")
    second = fit(LOANS, "--target=outcome", "--init=first", "--max-iter=5")
    assert second["initial_loss"] == pytest.approx(first["loss"], rel=1e-12)
    assert second["loss"] < first["loss"]
    assert show()["settings"]["init"] == first["fingerprint"]


def test_init_matches_features_by_name_and_leads_to_the_same_optimum():
    fit(write_csv("a.csv", x=[1, 2, 3, 4, 5, 6], g="uvuvuu", y="abcabc"), "--target=y", "--l1=0.1")
    write_csv("b.csv", g="wvuvuwuv", x=[1, 2, 3, 4, 5, 6, 7, 8], y="abcabcba")
    warm = fit("b.csv", "--target=y", f"--init={MODEL}", "--model=warm")
    assert warm["warnings"] == ['the --init model has no weights for "g=w": they start at 0']
    assert warm["loss"] == pytest.approx(fit("b.csv", "--target=y", "--model=cold")["loss"], 1e-13)

    init = ["--target=y", f"--init={MODEL}", "--model=warm"]
    assert "has no hidden layer" in refusal("fit", "b.csv", *init, "--hidden=3")
    assert 'needs the numeric column "x"' in refusal("fit", "b.csv", *init, "--ignore=x")
    write_csv("c.csv", x=[1, 2, 3], g="uvu", y="abd")
    assert 'has the classes "a", "b", "c"' in refusal("fit", "c.csv", *init)


def test_init_keeps_the_models_exposure():
    options = ["--target=years_employed", "--max-iter=2"]
    first = fit(LOANS, *options, "--objective=count:poisson", "--exposure=rate", "--model=first")
    assert fit(LOANS, *options, "--init=first")["initial_loss"] == pytest.approx(first["loss"])


def test_labels_far_from_zero_do_not_saturate_a_network():
    x, y = generate("reg:squarederror", 200, 3)
    options = ["--objective=reg:pseudohubererror", "--hidden=4"]
    near = fit(*write_arrays(x, y), *options)
    assert fit(*write_arrays(x, y + 1e4), *options)["loss"] == pytest.approx(near["loss"], rel=1e-3)
