"""`fit` and `Model`, beside the command."""

import hashlib
import pickle
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import torch
from safetensors.numpy import load_file

import samebits as sb
from support import (
    LOANS,
    MODEL,
    OBJECTIVES,
    ROOT,
    fit,
    generate,
    output_of,
    predict,
    predict_numbers,
    run,
    write_arrays,
)

pytestmark = pytest.mark.filterwarnings("ignore:filled")


def loans():
    return pd.read_csv(LOANS, float_precision="round_trip")


def saved(model):
    model.save("python.safetensors")
    return Path("python.safetensors").read_bytes()


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_arrays_give_the_commands_file_and_predictions(objective):
    x, y = generate(objective, 300, 4)
    summary = fit(*write_arrays(x, y), f"--objective={objective}", "--l2=0.5")
    model = sb.fit(x, y, objective=objective, l2=0.5)
    assert saved(model) == MODEL.read_bytes()
    assert model.summary | {"seconds": 0} == summary | {"seconds": 0}
    assert np.array_equal(sb.load(MODEL).predict(x), predict_numbers("x.npy").squeeze())


FRAMES = {
    "path": lambda: LOANS,
    "pandas": loans,
    "objects": lambda: loans().astype(object),
    "categories": lambda: loans().astype({"outcome": "category", "purpose": "category"}),
    "nullable": lambda: loans().convert_dtypes(),
    "polars": lambda: pl.read_csv(LOANS),
    "polars categories": lambda: pl.read_csv(LOANS, schema_overrides={"purpose": pl.Categorical}),
    "dict": lambda: loans().to_dict("list"),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_gives_the_commands_file_and_predictions(kind):
    fit(LOANS, "--target=outcome")
    with pytest.warns(UserWarning, match='filled 42 missing values in "income"') as caught:
        model = sb.fit(FRAMES[kind](), target="outcome")
    assert caught[0].filename == __file__
    assert saved(model) == MODEL.read_bytes()
    assert np.array_equal(model.predict(FRAMES[kind]()), predict_numbers(LOANS))
    assert model.predict(FRAMES[kind](), "label").tolist() == [
        row[0] for row in predict(LOANS, "--as=label")[1]
    ]


def test_every_option_reaches_the_engine():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (200, 6)), columns=[*"abcdef"])
    frame["g"], frame["y"] = np.arange(200) % 3, np.arange(200) % 5
    frame.to_csv("data.csv", index=False)
    options = {
        "target": "y",
        "objective": "reg:tweedie",
        "power": 1.3,
        "l2": 2,
        "l1": 0.1,
        "weight": "a",
        "offset": "b",
        "exposure": "c",
        "ignore": "d",
        "categorical": "g",
        "missing": "drop",
        "scale_pos_weight": 2,
        "hidden": 3,
        "activation": "relu",
        "seed": 4,
        "precondition": "scatter",
        "tol": 1e-3,
        "max_iter": 5,
        "max_eval": 50,
        "history": 3,
        "first_improvement": 0.1,
        "dtype": "f32",
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    fit("data.csv", *flags, "--base=g=1", "--no-intercept")
    model = sb.fit(frame, **options, base={"g": 1}, intercept=False, checkpoint="state")
    assert saved(model) == MODEL.read_bytes()
    assert Path("state").exists()
    assert model.predict(frame).dtype == model.coef.dtype == np.float32
    assert [w.shape for w, _ in model.layers] == [(3, 5), (1, 3)]
    expected = fit("data.csv", *flags, "--init=python.safetensors")["fingerprint"]
    assert sb.fit(frame, **options, init=model).fingerprint == expected


def test_weights_offsets_and_labels_may_be_arrays():
    x, y = generate("count:poisson", 100, 3)
    w, years = np.random.default_rng(1).uniform(1, 2, (2, 100))
    frame = pd.DataFrame(x).add_prefix("c").assign(w=w, years=years, y=y)
    named = sb.fit(frame, target="y", weight="w", exposure="years", objective="count:poisson")
    model = sb.fit(x, y, weight=w, exposure=years, objective="count:poisson")
    assert model.fingerprint == named.fingerprint
    assert np.array_equal(model.predict(x, exposure=years), named.predict(frame))
    np.testing.assert_allclose(
        named.predict(x, exposure=years), years * np.exp(x @ model.coef[0] + model.intercept)
    )
    with pytest.raises(sb.Error, match="exposure"):
        model.predict(x)


def test_any_array_gives_one_fingerprint_and_is_left_as_it_was():
    x, y = generate("multi:softprob", 600, 5)
    x = np.round(10 * x)
    names = np.array(["a", "b", "c"])[y.astype(int)]
    before = x.copy()
    locked = x + 0
    locked.flags.writeable = False
    forms = [x, locked, np.asfortranarray(x), x.astype(">f8"), x.astype(np.int16), x.astype("f4")]
    forms += [
        x.tolist(),
        torch.tensor(x),
        pd.DataFrame(x),
        sb.asarray(x),
    ]
    models = [sb.fit(form, names) for form in forms] + [
        sb.fit(locked, names.tolist()),
        sb.fit(x, pl.Series(names)),
    ]
    assert len({model.fingerprint for model in models}) == 1
    forms.append(scipy.sparse.csr_array(x))  # Another problem to train on, but the same rows.
    assert len({models[0].predict(form).tobytes() for form in forms}) == 1
    assert x.tobytes() == before.tobytes()
    assert models[0].classes.tolist() == ["a", "b", "c"]


def test_the_type_of_a_column_makes_it_categorical():
    codes = np.arange(60) % 3
    frame = pd.DataFrame(
        {
            "zip": np.array(["02139", "10001", "94305"])[codes],
            "n": pd.Categorical(codes),
            "id": 2**60 + codes,
            "day": pd.date_range("2020", periods=60),
        }
    )
    model = sb.fit(frame, codes * 1.5, ignore="day", categorical=["id"])
    assert model.features[::3] == ["zip=02139", "n=0", f"id={2**60}"]
    np.testing.assert_allclose(model.predict(frame[frame.columns[::-1]]), codes * 1.5, atol=0.05)
    with pytest.warns(UserWarning, match="as no level"):
        model.predict(frame.assign(zip="99999"))
    with pytest.raises(sb.Error, match="'day', holds dates"):
        sb.fit(frame, codes)
    by_number = sb.fit(codes[:, None], codes, categorical=0, objective="multi:softmax")
    assert np.array_equal(by_number.predict(codes[:, None]), codes)
    assert np.array_equal(by_number.predict(np.eye(3)), [0, 1, 2])


def test_a_model_is_plain_safetensors_pickles_and_prints():
    model = sb.fit(LOANS, target="outcome")
    saved(model)
    tensors = load_file("python.safetensors")
    assert np.array_equal(tensors["layers.0.weight"], model.coef)
    assert (
        hashlib.sha256(model.coef.tobytes() + model.intercept.tobytes()).hexdigest()
        == model.fingerprint
    )
    assert str(model) + "\n" == repr(model) + "\n" == run("show", "python.safetensors").stdout
    again = pickle.loads(pickle.dumps(model))
    assert (saved(again), again.summary) == (saved(model), model.summary)
    assert sb.load("python.safetensors").summary.items() <= model.summary.items()


def test_users_text_stays_text():
    model = sb.fit({"\x1b[2J--l2": [1, 2, 3]}, [1.0, 2.5, 3.0])
    assert "\x1b" not in repr(model)
    with pytest.raises(sb.Error, match=re.escape('pass categorical=["--max-iter"]')):
        sb.fit({"--max-iter": ["1", "2", "3", "x"]}, [1, 2, 3, 4.5])


X, Y = generate("binary:logistic", 20, 2)


@pytest.mark.parametrize(
    ("arguments", "options", "kind", "message"),
    [
        ((X, Y[1:]), {}, sb.Error, "each of the 20 rows"),
        ((X[:, 0], Y), {}, sb.Error, r"shape \(20,\)"),
        ((X, X), {}, sb.Error, "one value for each row"),
        ((X[:0], Y[:0]), {}, sb.Error, "no rows"),
        ((X,), {}, sb.Error, "Pass y"),
        ((X + np.inf, Y), {}, sb.Error, 'row 1, column "x0"'),
        ((X + 1j, Y), {}, sb.Error, "complex"),
        ((X, Y * np.nan), {}, sb.Error, 'missing="drop"'),
        ((X, Y), {"max_iter": -1}, sb.Error, "^max_iter is -1"),
        ((X, Y), {"l2": "much"}, TypeError, "^l2 is 'much'"),
        ((X, Y), {"weight": -Y}, sb.Error, "must be 0 or more"),
        ((X, Y), {"dtype": int}, sb.Error, "f64 or f32"),
        ((pd.DataFrame(X, columns=["a", "a"]), Y), {}, sb.Error, "two columns"),
        (({"a": [1, 2], "b": [1]}, Y), {}, sb.Error, "one length"),
        (("absent.csv",), {"target": "y"}, FileNotFoundError, "absent.csv"),
    ],
)
def test_bad_input_is_named(arguments, options, kind, message):
    with pytest.raises(kind, match=message):
        sb.fit(*arguments, **options)


def test_bad_use_of_a_model_is_named():
    model = sb.fit(X, Y)
    for x in (np.ones((2, 3)), pd.DataFrame(np.ones((2, 3)))):
        with pytest.raises(sb.Error, match="3 columns"):
            model.predict(x)
    assert model.predict(X[:0]).shape == (0,)
    with pytest.raises(FileNotFoundError):
        model.save("absent/model")
    MODEL.write_bytes(saved(model)[:-1])
    with pytest.raises(sb.Error, match=r"model\.safetensors"):
        sb.load(MODEL)


def test_progress_is_shown_only_on_request(capsys):
    with warnings.catch_warnings(action="error"):
        sb.fit(X, Y)
    assert capsys.readouterr() == ("", "")
    iterations = sb.fit(X, Y, progress=True).summary["iterations"]
    assert re.search(rf"\r\[#+\] iteration {iterations}, .* s *\n$", capsys.readouterr().err)
    sb.fit(X, Y, verbose=True)
    assert capsys.readouterr().err.count("\n") == iterations + 1


def test_fixtures_of_every_format_version_open():
    rows = ROOT / "tests/fixtures/rows.csv"
    for path in (ROOT / "tests/fixtures").glob("*.safetensors"):
        with warnings.catch_warnings(action="ignore"):
            ours = sb.load(path).predict(
                rows.with_suffix(".svm") if "sparse" in path.name else pl.read_csv(rows)
            )
        assert np.array_equal(
            ours, np.loadtxt(path.with_suffix(".csv"), ours.dtype, delimiter=",", skiprows=1)
        )


def test_a_large_array_is_not_copied():
    script = """if True:
        import numpy as np, resource, samebits as sb
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        x = np.random.default_rng(0).random((200_000, 100))
        start = peak()
        sb.fit(x, x[:, 0] > x[:, 1], max_iter=1).predict(x)
        sb.batch_dot(x, x), sb.grad(lambda w: sb.sum(x @ w))(x[0])
        print((peak() - start) / x.nbytes)"""
    assert float(output_of(sys.executable, "-c", script)) < 0.25


@pytest.mark.parametrize(
    ("objective", "shape", "options"),
    [
        ("binary:logistic", (60_000, 40), {"l2": 0}),
        ("multi:softprob", (60_000, 40), {"l1": 50}),
        ("reg:squarederror", (100, 22_000), {"l2": 1}),
    ],
)
def test_and_gives_the_commands_file(objective, shape, options):
    x, y = generate(objective, *shape)
    flags = [f"--{name}={value}" for name, value in options.items()]
    fit(*write_arrays(x, y), f"--objective={objective}", *flags)
    assert saved(sb.fit(x, y, objective=objective, **options)) == MODEL.read_bytes()


def test_a_saved_table_and_a_frame_of_bools_share_a_model():
    frame = pd.DataFrame({"x": [1234, 5, 7], "owner": [True, False, True], "y": [1, 2, 4.5]})
    model = sb.fit(frame, target="y")
    Path("data.csv").write_text("X;Owner;Y\n1.234;TRUE;1\n5;FALSE;2\n7;TRUE;45E-1\n")
    with pytest.raises(sb.Error, match='Pass decimal="point" or decimal="comma"'):
        model.predict("data.csv")
    expected = model.predict(frame).tolist()
    with pytest.warns(UserWarning, match="detected semicolons"):
        assert sb.fit("data.csv", target="y", decimal="comma").fingerprint == model.fingerprint
    with pytest.warns(UserWarning, match="detected semicolons"):
        assert model.predict("data.csv", decimal="comma").tolist() == expected
    assert model.predict(frame.rename(columns={"x": "X"})).tolist() == expected
