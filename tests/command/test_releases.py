"""What a release does with the files of one that had other numerics."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from support import LOANS, MODEL, ROOT, fit, refusal, run, write_csv
from test_model_file import edited, rewrite
from test_verify import change_field, verify

FIXTURES = ROOT / "tests/fixtures"
LINEAR = LOANS, "--target=outcome", "--l1=2", "--history=3"
NETWORK = LOANS, "--target=outcome", "--hidden=2", "--l1=1", "--history=2", "--max-iter=9"
STATE = Path("state")


def with_other_history(header, _):
    header["direction.other"] = header.pop("direction.history")


def test_a_checkpoint_resumes_with_its_history_and_says_that_the_bits_differ():
    unbroken = fit(*LINEAR)
    shutil.copy(FIXTURES / "v1-linear.checkpoint", STATE)
    for limit in (["--max-iter=4"], []):  # The second resumes from our own file.
        summary = fit(*LINEAR, "--checkpoint=state", *limit)
        assert summary["warnings"][-1].endswith(
            "so the bits will differ from those of an unbroken run"
        )
    assert summary["loss"] == pytest.approx(unbroken["loss"], rel=1e-12)
    assert summary["iterations"] <= unbroken["iterations"]
    assert verify(LOANS)["by"] == "optimality"


@pytest.mark.parametrize(("name", "arguments"), [("linear", LINEAR), ("network", NETWORK)])
def test_a_checkpoint_whose_history_does_not_fit_resumes_from_its_point(name, arguments):
    saved = (FIXTURES / f"v1-{name}.checkpoint").read_bytes()
    at = {"linear": 3, "network": 4}[name]
    STATE.write_bytes(edited(saved, with_other_history))
    before = fit(*arguments[:5], f"--max-iter={at}", "--checkpoint=state")
    assert "its history is dropped" in before["warnings"][-1]
    assert before["loss"] == pytest.approx(fit(*arguments[:5], f"--max-iter={at}")["loss"])
    after = fit(*arguments, "--checkpoint=state")
    assert after["loss"] < before["loss"]
    if name == "linear":
        assert after["loss"] == pytest.approx(fit(*arguments)["loss"], rel=1e-12)
    else:
        assert "no release trains to its bits" in verify(LOANS, status=1)["differences"][0]


def test_a_checkpoint_that_lacks_an_option_had_the_old_behaviour():
    expected = fit(*LINEAR)["fingerprint"]
    fit(*LINEAR, "--checkpoint=state", "--max-iter=2")
    older = edited(STATE.read_bytes(), lambda h, _: h["__metadata__"].pop("run.scale_pos_weight"))
    STATE.write_bytes(older)
    assert "bounds was unset" in refusal("fit", *LINEAR, "--checkpoint=state", "--bound=rate=0:")
    summary = fit(*LINEAR, "--checkpoint=state")
    assert summary["warnings"][-1] == "resumed from state at iteration 2"
    assert summary["fingerprint"] == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"numerics": "99", "release": "9.8.7"}, "it is from the later release 9.8.7"),
        ({"run.link": '"probit"'}, 'link was "probit", and is now unset'),
    ],
)
def test_a_checkpoint_of_a_later_release_is_refused(fields, message):
    fit(*LINEAR, "--checkpoint=state", "--max-iter=2")
    STATE.write_bytes(edited(STATE.read_bytes(), lambda h, _: h["__metadata__"].update(fields)))
    assert message in refusal("fit", *LINEAR, "--checkpoint=state")


def test_a_pickled_optimiser_whose_history_does_not_fit_must_be_asked_first():
    with pytest.warns(UserWarning, match="bits will differ"):
        optimiser = pickle.loads((FIXTURES / "v1.pickle").read_bytes())[2]
    state, reached = optimiser.__getstate__(), optimiser.result()

    def as_older(header, data):
        header["__metadata__"]["numerics"] = "1"
        with_other_history(header, data)

    with pytest.warns(UserWarning, match="its history is dropped"):
        optimiser.__setstate__(state | {"saved": edited(state["saved"], as_older)})
    with pytest.raises(ValueError, match="ask for a point first"):
        optimiser.tell(0.0, np.zeros(2))
    assert (optimiser.ask().tolist(), optimiser.result().nit) == (reached.x.tolist(), reached.nit)
    while not optimiser.done:
        x = optimiser.ask()
        optimiser.tell(rosen(x), rosen_der(x))
    assert optimiser.result().x == pytest.approx([0.5, 0.25])


@pytest.mark.parametrize("name", ["logistic-f64", "softmax-f64", "softmax-f32", "tweedie-f32"])
def test_a_converged_convex_model_is_verified_by_optimality(name):
    shutil.copy(FIXTURES / f"v1-{name}.safetensors", MODEL)
    assert verify(LOANS)["by"] == "optimality"
    assert run("verify", MODEL, LOANS).stdout.startswith("verified     by optimality")
    Path("other.csv").write_text(LOANS.read_text().replace("0.0956", "0.0957", 1))
    assert verify("other.csv", status=1)["mismatch"] == "data"


def test_a_model_of_our_own_numerics_is_verified_by_its_bits():
    fit(*LINEAR)
    assert verify(LOANS)["by"] == "bits"


def test_an_altered_model_is_not_optimal():
    saved = (FIXTURES / "v1-softmax-f64.safetensors").read_bytes()

    def nudge(header, data):
        start = header["layers.0.bias"]["data_offsets"][0]
        np.frombuffer(data, float, 1, start)[0] += 1e-3

    MODEL.write_bytes(edited(saved, nudge))
    assert "training again reaches" in verify(LOANS, status=1)["differences"][0]
    for field, change, finding in [
        ("summary", lambda record: record.update(loss=0.5), "records the loss 0.5"),
        ("fill", lambda record: record.__setitem__(0, 1.0), '"fill"'),
    ]:
        MODEL.write_bytes(saved)
        change_field(field, change)
        assert finding in verify(LOANS, status=1)["differences"][0]


def test_neither_a_large_mean_nor_a_bound_lets_a_wrong_model_pass():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    data = write_csv("data.csv", x=x, y=1e4 + x + noise / 2)
    fit(data, "--target=y", "--dtype=f32")
    rewrite(lambda header: header["__metadata__"].update(numerics="1"))
    saved = MODEL.read_bytes()
    verify(data)

    def halve(header, data):
        np.frombuffer(data, np.float32, 1, header["layers.0.weight"]["data_offsets"][0])[0] /= 2

    MODEL.write_bytes(edited(saved, halve))
    assert "training again reaches" in verify(data, status=1)["differences"][0]
    MODEL.write_bytes(saved)
    change_field("settings", lambda record: record.update(bounds={"x": [None, 0]}))
    assert "fix or bound" in verify(data, status=1)["differences"][0]


@pytest.mark.parametrize(
    "options",
    [
        "--target=outcome --hidden=2 --max-iter=3",
        "--target=outcome --max-iter=3",
        "--target=amount --objective=reg:squaredlogerror",
    ],
)
def test_any_other_model_names_the_release_to_install(options):
    fit(LOANS, *options.split())
    rewrite(lambda h: h["__metadata__"].update(numerics="1", release="0.1.0"))
    result = verify(LOANS, status=1)
    assert (result["mismatch"], result["retrained_fingerprint"]) == ("numerics", None)
    assert result["differences"][-1] == "install samebits 0.1.0 to verify it"
