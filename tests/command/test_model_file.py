import hashlib
import json
import shutil
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from support import LOANS, MODEL, ROOT, fit, parameters, refusal, run, show

FIXTURES = ROOT / "tests/fixtures"


def metadata():
    with safe_open(MODEL, "numpy") as file:
        return file.metadata()


def split(whole):
    end = 8 + int.from_bytes(whole[:8], "little")
    return json.loads(whole[8:end]), whole[end:]


def edited(whole, change):
    """An archive whose header and data `change` has edited, with a correct checksum."""
    header, data = split(whole)
    header["__metadata__"]["sha256"] = "0" * 64
    change(header, data := bytearray(data))
    text = json.dumps(header, separators=(",", ":")).encode()
    whole = len(text).to_bytes(8, "little") + text + data
    return whole.replace(b"0" * 64, hashlib.sha256(whole).hexdigest().encode())


def rewrite(change):
    """Edits the model's header as another program might."""
    MODEL.write_bytes(edited(MODEL.read_bytes(), lambda header, _: change(header)))


@pytest.mark.parametrize("dtype", ["f64", "f32"])
def test_the_fingerprint_and_the_checksum_are_as_documented(dtype):
    summary = fit(LOANS, "--target=outcome", f"--dtype={dtype}")
    weights, intercepts = parameters()
    assert (weights.shape, weights.itemsize * 8) == ((3, 8), int(dtype[1:]))
    expected = hashlib.sha256(weights.tobytes() + intercepts.tobytes()).hexdigest()
    assert summary["fingerprint"] == show()["fingerprint"] == expected
    assert show()["coefficients"]["rate"] == weights[:, 2].tolist()
    assert show()["coefficients"]["(intercept)"] == intercepts.tolist()

    checksum = metadata()["sha256"]
    whole = MODEL.read_bytes()
    assert hashlib.sha256(whole.replace(checksum.encode(), b"0" * 64)).hexdigest() == checksum
    header, _ = split(whole)
    assert all(list(entry) == sorted(entry) for entry in [header, *header.values()])


def test_the_file_depends_on_the_problem_and_not_on_how_it_was_asked_for():
    fit(LOANS, "--target=outcome")
    expected, digest = MODEL.read_bytes(), metadata()["data_digest"]
    shutil.copy(LOANS, "elsewhere.csv")
    fit("elsewhere.csv", "--target=outcome", "--objective=multi:softprob", "--l2=1.0")
    assert MODEL.read_bytes() == expected
    Path("elsewhere.csv").write_text(LOANS.read_text() + "1,2,0.1,4,car,late\n")
    fit("elsewhere.csv", "--target=outcome")
    assert metadata()["data_digest"] != digest


@pytest.mark.parametrize("model", sorted(FIXTURES.glob("*.safetensors")), ids=lambda p: p.stem)
def test_models_of_every_format_version_predict_their_recorded_bits(model):
    rows = FIXTURES / ("rows.svm" if "sparse" in model.name else "rows.csv")
    predictions = run("predict", model, rows).stdout
    assert predictions == model.with_suffix(".csv").read_text()


@pytest.mark.parametrize("dtype", ["f64", "f32"])
def test_a_model_that_the_safetensors_library_saved_again_loads_unless_it_was_changed(dtype):
    fit(LOANS, "--target=outcome", "--hidden=3", "--max-iter=2", f"--dtype={dtype}")
    expected, tensors, fields = show(), load_file(MODEL), metadata()
    save_file(tensors, MODEL, fields)
    assert show() == expected
    doubled = {name: 2 * tensor for name, tensor in tensors.items()}
    for contents, record in [(doubled, fields), (tensors, fields | {"a": "b"}), (tensors, None)]:
        save_file(contents, MODEL, record)
        assert "another program has rewritten it" in refusal("show", MODEL)


def test_a_changed_or_cut_model_is_refused():
    fit(LOANS, "--target=outcome")
    whole = MODEL.read_bytes()
    for at in [*range(0, len(whole), 97), 1, 7, 8, len(whole) - 1]:
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            MODEL.write_bytes(damaged)
            assert "model.safetensors: not a samebits model, or a damaged" in refusal("show", MODEL)
    assert "not a samebits model" in refusal("predict", LOANS, LOANS)


@pytest.mark.parametrize(
    ("entry", "field", "value", "message"),
    [
        ("__metadata__", "format_version", "3", "has format version 3"),
        ("__metadata__", "classes", '["a"]', "its classes do not suit"),
        ("__metadata__", "columns", '[{"name":"a"}]', "its tensors do not suit"),
        ("__metadata__", "fill", "[", "not a valid samebits model"),
        ("__metadata__", "settings", "[" * 9999, "nested too deeply"),
        ("layers.0.weight", "shape", [2**62, 4], "does not have its shape"),
        ("layers.0.weight", "data_offsets", [0, 10**9], "lies outside the file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_model_from_another_program_is_checked(entry, field, value, message):
    fit(LOANS, "--target=outcome")
    rewrite(lambda header: header[entry].update({field: value}))
    assert message in refusal("predict", MODEL, LOANS)
