"""Where there is no GPU plug-in, or one that cannot be used."""

import json
from pathlib import Path

import pytest

from support import LOANS, MODEL, fit, output_of, refusal, run


@pytest.fixture(autouse=True)
def _plugins_are_in_this_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_PLUGINS", str(tmp_path))


def message_for(device):
    message = refusal("fit", LOANS, "--target=outcome", f"--device={device}")
    assert f'the device "{device}" is not available' in message
    assert message.endswith('These are: "cpu", "reference".\n')
    assert not MODEL.exists()
    return message


def test_without_plugins_the_cpu_is_all_there_is():
    assert json.loads(run("info", "--json").stdout)["devices"] == ["cpu", "reference"]


@pytest.mark.parametrize(
    ("device", "advice"),
    [("cuda", "Install the CUDA toolkit"), ("sycl:1", "make build-all"), ("cudas", "")],
)
def test_an_absent_device_says_what_to_install(device, advice):
    assert advice in message_for(device)


def test_a_damaged_plugin_is_named_and_does_not_stop_the_cpu():
    Path("libsamebits_cuda.so").write_text("not a library")
    assert "does not load: " + str(Path("libsamebits_cuda.so").absolute()) in message_for("cuda")
    assert fit(LOANS, "--target=outcome")["status"] == "converged"


def test_a_plugin_of_another_version_is_not_called():
    source = (
        'const char* version = "0.0.1"; extern "C" void* samebits_plugin() { return &version; }'
    )
    Path("old.cc").write_text(source)
    output_of("c++", "-shared", "-fPIC", "old.cc", "-o", "libsamebits_sycl.so")
    assert "is from samebits 0.0.1" in message_for("sycl")
