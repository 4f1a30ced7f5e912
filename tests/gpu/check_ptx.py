"""Runs what nvcc made of the kernels on the CPU, since SYCL cannot show nvcc's mistakes."""

import re
import shlex
from pathlib import Path

import pytest
from translate_ptx import translate

from support import BUILD, ROOT, output_of

HERE = Path(__file__).parent
PRODUCTS = "*Matmul*:*LargeProducts*:*Cholesky*:Gpu.Tensors*"


def plugin_for(target):
    """The build's own, or for tensor cores one from the same command."""
    if target != "sm_90a":
        return BUILD / "libsamebits_cuda.so"
    commands = output_of("ninja", "-C", BUILD, "-t", "commands", "libsamebits_cuda.so")
    compiling = re.search(r"\S*nvcc .*?(?= -MD)", commands)[0]
    words = [word for word in shlex.split(compiling) if not word.startswith("-gencode")]
    source = ROOT / "src/backends/gpu/plugins/cuda.cu"
    output_of(*words, "-gencode=arch=compute_90a,code=compute_90a", source, "-o", "hopper.so")
    return Path("hopper.so")


# The H100's machine code is made from the first. The others differ from it only in their shim.
@pytest.mark.parametrize(
    ("target", "tests"),
    [("sm_90", "*"), ("sm_75", f"*Elementwise*:{PRODUCTS}"), ("sm_90a", PRODUCTS)],
)
def test_the_cuda_plugins_ptx_conforms(monkeypatch, target, tests):
    plugin = plugin_for(target).read_bytes().decode("latin-1")
    (ptx,) = re.findall(rf"\.version \d+\.\d+\s+\.target {target}\s[^\0]*", plugin)
    assert ("mma.sync" in ptx) == (target == "sm_90a")
    Path("kernels.cc").write_text(translate(ptx))
    version = re.search(r"samebits VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    flags = "-std=c++20 -O1 -shared -fPIC -fvisibility=hidden -march=native -w -ffp-contract=off"
    flags += " -fno-math-errno -fwrapv -fno-strict-aliasing"
    flags += " -U_FORTIFY_SOURCE"  # It forbids a jump to another stack.
    output_of(
        "clang++-19",
        *flags.split(),
        f'-DSAMEBITS_VERSION="{version}"',
        *(f"-I{folder}" for folder in (HERE, ROOT / "src", ROOT / "include")),
        "kernels.cc",
        HERE / "ptx_runner.cc",
        "-olibsamebits_cuda.so",
    )
    monkeypatch.setenv("SAMEBITS_TEST_DEVICE", "cuda")
    monkeypatch.setenv("SAMEBITS_PLUGINS", str(Path.cwd()))
    assert "[       OK ] Gpu." in output_of(
        BUILD / "tests/conformance_tests", f"--gtest_filter={tests}"
    )


@pytest.mark.parametrize(
    "statement",
    [
        "sin.approx.f32 %f0, %f1",
        "add.rz.f32 %f0, %f1, %f1",
        "add.f32 %f0, %f1, %f1",
        "cvt.rni.f32.f32 %f0, %f1",
        "ld.volatile.f32 %f0, [0]",
        "mov.f32 %f0, %clock",
        "membar.gl",
    ],
)
def test_what_the_translator_does_not_know_is_an_error(statement):
    with pytest.raises(ValueError, match="unknown"):
        translate(f".address_size 64\n.func f() {{ .reg .f32 %f<2>; {statement}; }}")
