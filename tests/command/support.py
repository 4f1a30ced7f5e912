"""Runs the command, and recomputes what it reports with NumPy."""

import csv
import io
import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("SAMEBITS_BUILD", ROOT / "build"))
EVERYDAY = [str(BUILD / "samebits")]
# tools/test-matrix sets this to another build.
COMMAND = shlex.split(os.environ.get("SAMEBITS_COMMAND", "")) or EVERYDAY
LOANS = ROOT / "examples/loans.csv"
MODEL = Path("model.safetensors")


def run(*arguments, status=0, command=COMMAND, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=1200, **options
    )
    assert done.returncode == status, done.stderr
    return done


def fit(*arguments, **options):
    return json.loads(run("fit", *arguments, "--json", **options).stdout)


def predict(*arguments):
    """The header and the rows."""
    header, *rows = csv.reader(io.StringIO(run("predict", MODEL, *arguments).stdout))
    return header, rows


def predict_numbers(*arguments):
    return np.array(predict(*arguments)[1], float)


def show():
    return json.loads(run("show", MODEL, "--json").stdout)


def refusal(*arguments):
    """The message of a run that must end with status 2 and print no result."""
    done = run(*arguments, status=2)
    assert done.stdout == ""
    return done.stderr


def required(path):
    if not path.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} is absent")
    return path


def shared(name):
    return required(Path(os.environ.get("SAMEBITS_DATA", ROOT.parent / "shared/data")) / name)


def write_csv(name, **columns):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    return name


def write_table(x, **others):
    """The arguments of `fit` for a table of these features and other columns, one of them `y`."""
    features = {f"c{i}": column for i, column in enumerate(x.T)}
    return write_csv("data.csv", **features, **others), "--target=y"


def write_arrays(x, y):
    """The arguments of `fit` for these arrays."""
    np.save("x.npy", x)
    np.save("y.npy", y)
    return "x.npy", "--labels", "y.npy"


def read_encoded(path, target):
    """The features, with an indicator for each level, and the labels or class numbers."""
    header, *rows = csv.reader(path.open())
    features = []
    for name, cells in zip(header, np.array(rows).T, strict=True):
        try:
            column = cells.astype(float)
        except ValueError:
            levels, codes = np.unique(cells, return_inverse=True)
            column = codes if name == target else np.eye(len(levels))[codes]
        if name == target:
            labels = column
        else:
            features.append(column)
    return np.column_stack(features), labels


def layers(path=MODEL):
    tensors = load_file(path)
    count = len(tensors) // 2
    return [(tensors[f"layers.{i}.weight"], tensors[f"layers.{i}.bias"]) for i in range(count)]


def parameters(path=MODEL):
    """A linear model's weights and intercepts."""
    (only,) = layers(path)
    return only


def row_losses(objective, z, y, power=1.5, slope=1):
    """Each row's loss, and its gradient by the margins."""
    if objective.startswith("multi"):
        total = np.logaddexp.reduce(z, axis=1, keepdims=True)
        chosen = np.eye(z.shape[1])[y.astype(int)]
        return ((total - z) * chosen).sum(axis=1), np.exp(z - total) - chosen
    y = y[:, None]
    if objective == "reg:squarederror":
        loss, gradient = (z - y) ** 2 / 2, z - y
    elif objective == "reg:squaredlogerror":
        r = np.log1p(z) - np.log1p(y)
        loss, gradient = r**2 / 2, r / (1 + z)
    elif objective == "count:poisson":
        loss, gradient = np.exp(z) - y * z, np.exp(z) - y
    elif objective == "reg:gamma":
        loss, gradient = z + y * np.exp(-z), 1 - y * np.exp(-z)
    elif objective == "reg:tweedie":
        rising, falling = np.exp((2 - power) * z), y * np.exp((1 - power) * z * (y > 0))
        loss, gradient = rising / (2 - power) - falling / (1 - power), rising - falling
    elif objective == "reg:pseudohubererror":
        root = np.hypot(1, (z - y) / slope)
        loss, gradient = slope**2 * (root - 1), (z - y) / root
    else:
        loss, gradient = np.logaddexp(0, z) - y * z, np.exp(-np.logaddexp(0, -z)) - y
    return loss[:, 0], gradient


def loss_and_gradient(objective, x, y, l2=1.0, weight=None, offset=0, **shape):
    """Of the saved model, in f64."""
    w, b = (p.astype(float) for p in parameters())
    weight = np.ones(len(y)) if weight is None else weight
    losses, slopes = row_losses(objective, x @ w.T + b + np.c_[offset], y, **shape)
    slopes = slopes * weight[:, None]
    gradient = np.column_stack([slopes.T @ x + l2 * w, slopes.sum(axis=0)])
    return (weight @ losses + l2 / 2 * (w**2).sum()) / weight.sum(), gradient / weight.sum()


def sample(rows=24):
    """Two features and a target."""
    a, b, noise = np.random.default_rng(1).normal(size=(3, rows)).round(2)
    return a, b, (2 * a - b + noise).round(2)


def indicators(cells):
    return (np.asarray(cells)[:, None] == np.unique(cells)).astype(float)


def ridge(y, *columns, weight=None):
    """The default fit of numbers, by scikit-learn: its loss and its predictions."""
    from sklearn.linear_model import Ridge

    x, weight = np.column_stack(columns), np.ones(len(y)) if weight is None else weight
    peer = Ridge(alpha=1).fit(x, y, weight)
    squares = weight @ (peer.predict(x) - y) ** 2 + peer.coef_ @ peer.coef_
    return pytest.approx(squares / 2 / weight.sum()), pytest.approx(peer.predict(x))


OBJECTIVES = [
    "reg:squarederror",
    "reg:squaredlogerror",
    "reg:logistic",
    "binary:logistic",
    "binary:logitraw",
    "multi:softprob",
    "multi:softmax",
    "count:poisson",
    "reg:gamma",
    "reg:tweedie",
    "reg:pseudohubererror",
]


def generate(objective, rows, columns, classes=3):
    """Seeded features, and labels that depend on them."""
    rng = np.random.default_rng(rows + columns)
    x = rng.normal(size=(rows, columns))
    z = x @ rng.normal(size=(columns, classes)) / np.sqrt(columns)
    z += rng.gumbel(size=z.shape)
    p = 1 / (1 + np.exp(-z[:, 0]))
    labels = {"reg:squarederror": z[:, 0], "reg:squaredlogerror": 2 + 3 * p, "reg:logistic": p}
    counts = rng.poisson(4 * p).astype(float)
    labels |= {
        "count:poisson": counts,
        "reg:gamma": rng.gamma(2, 50 * p),
        "reg:tweedie": rng.gamma(counts, 2),
        "reg:pseudohubererror": z[:, 0] + rng.standard_cauchy(rows),
    }
    discrete = z.argmax(axis=1) if objective.startswith("multi") else z[:, 0] > z[:, 1]
    return x, labels.get(objective, discrete.astype(float))


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def mpirun(ranks):
    """The start of a command line."""
    required(Path("/usr/bin/mpirun.openmpi"))
    options = "--mca mpi_yield_when_idle 1 --mca btl_vader_single_copy_mechanism none"
    return [str(ROOT / "tools/mpirun-local"), *options.split(), "-n", str(ranks)]


def generate_sparse(objective, rows, columns, per_row=8):
    """Seeded SciPy rows, whose first columns are the commonest, and labels that depend on them."""
    from scipy import sparse

    rng = np.random.default_rng(rows + columns)
    chosen = (columns ** rng.random((rows, per_row))).astype(int) - 1
    chosen[0, 0] = columns - 1
    entries = rng.random(chosen.size), (np.repeat(np.arange(rows), per_row), chosen.ravel())
    x = sparse.csr_array(entries, (rows, columns))
    z = x @ rng.normal(size=(columns, 3)) / 2 + rng.gumbel(size=(rows, 3))
    labels = {"multi": z.argmax(axis=1), "count": rng.poisson(np.exp(z[:, 0] / 4)), "reg": z[:, 0]}
    return x, labels.get(objective.split(":")[0], z[:, 0] > z[:, 1]).astype(float)


def write_libsvm(x, y, first=1, name="data.svm"):
    with open(name, "w") as file:
        for label, begin, end in zip(y.tolist(), x.indptr, x.indptr[1:], strict=False):
            entries = zip(x.indices[begin:end] + first, x.data[begin:end].tolist(), strict=True)
            print(label, *(f"{index}:{value}" for index, value in entries), file=file)
    return name


def write_shops(rows=3000, shops=400):
    """The arguments of `fit` for a table with a column of many levels, and some cells missing."""
    rng = np.random.default_rng(rows)
    shop, kind, price = rng.integers(shops, size=rows), rng.integers(3, size=rows), rng.random(rows)
    y = 1 + rng.poisson(np.exp(1 + rng.normal(0, 0.3, shops)[shop] + 0.2 * kind - price))
    columns = {
        "price": price + 50,
        "shop": [f"s{i}" for i in shop],
        "kind": np.array(list("abc"))[kind],
    }
    columns = {
        name: np.where(rng.random(rows) < 0.01, "", cells) for name, cells in columns.items()
    }
    return write_csv("shops.csv", **columns, y=y), "--target=y", "--objective=count:poisson"
