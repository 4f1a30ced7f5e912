"""What can be counted of the GPU back end without a GPU: in CUDA's machine code, and under SYCL."""

import math
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import burgers
import gpu_front_ends
from common import Setting, print_table

LARGE_PRODUCTS = {"f64": 1, "f32": 2}  # By their numbers in `Kernel`.
# A tensor core's instruction on 16 x 8 results and 4 terms stands for 16 FMAs of each thread.
FMAS = {"FFMA": 1, "DFMA": 1, "DMMA": 16}


def loops_in(code: str) -> Iterator[list[str]]:
    """The instructions from the target of each backward branch up to it, by their names."""
    found = re.findall(r"/\*([0-9a-f]{4,})\*/\s+(?:@\S+ )?(\w+)(.*?);", code)
    places = {int(address, 16): i for i, (address, _, _) in enumerate(found)}
    for end, (_, name, rest) in enumerate(found):
        if name == "BRA" and (first := places[int(rest.split()[-1], 16)]) < end:
            yield [each for _, each, _ in found[first : end + 1]]


def inner_loops(plugin: Path) -> None:
    toolchain = Path(os.environ.get("SAMEBITS_TOOLCHAINS", ""), "disassembler/bin")
    places = os.pathsep.join([os.environ["PATH"], str(toolchain), "/usr/local/cuda/bin"])
    if not (tool := shutil.which("cuobjdump", path=places)) or not plugin.exists():
        return print("\nSkipped the machine code: it needs the CUDA plug-in and cuobjdump.")
    code = subprocess.check_output([tool, "-sass", plugin], text=True, env={"PATH": places})
    rows = [["dtype", "Instructions", "FMAs", "Their share", "Spills"]]
    for dtype, kernel in LARGE_PRODUCTS.items():
        (own,) = (part for part in code.split("Function :") if f"KernelE{kernel}E" in part[:300])
        loop = min((each for each in loops_in(own) if FMAS.keys() & each), key=len)
        fmas = sum(FMAS.get(name, 0) for name in loop)
        others = sum(name not in FMAS for name in loop)
        spills = sum(name in ("LDL", "STL") for name in loop)
        rows.append(
            [dtype, str(len(loop)), str(fmas), f"{fmas / (fmas + others):.0%}", str(spills)]
        )
    print_table("The inner loop of a large product, for sm_90", rows)


def launches(setting: Setting) -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = burgers.write_problem(Path(folder))
        command: list[Any] = [setting.build / "benchmarks/burgers_benchmark", "counts", *files]
        counts = subprocess.check_output(
            [*command, "f64", str(setting.threads), setting.device],
            text=True,
            env={"SAMEBITS_PLUGINS": str(setting.build), **os.environ},
        )
    names = [
        "Launches of an evaluation",
        "Others in an iteration",
        "Uploads",
        "Downloads",
        "Evaluations",
    ]
    print_table("Burgers' equation, and L-BFGS with a history of 50", [names, counts.split()])


def scatters(device: str) -> None:
    import samebits as sb
    from samebits import _core

    add = sb.compile(lambda to, places, terms: to.at[places].add(terms))
    rows = [["Terms, n", "Threads", "Threads / (n log2 n)"]]
    for count in (2**10, 2**14, 2**18):
        places = np.random.default_rng(0).integers(count // 4, size=count, dtype=np.int32)
        with sb.using(device=device):
            before = _core.traffic()["threads"]
            add(np.zeros(count // 4), places, np.ones(count))
            threads = _core.traffic()["threads"] - before
        rows.append([str(count), str(threads), f"{threads / count / math.log2(count):.2f}"])
    print_table(
        "A scatter to n / 4 places. A thread takes up to log n steps, or one place's terms", rows
    )


def run(setting: Setting) -> None:
    import samebits as sb

    inner_loops(setting.build / "libsamebits_cuda.so")
    gpus = [name for name in sb.info()["devices"] if name.startswith(("cuda", "sycl"))]
    if not gpus:
        return print("\nSkipped the counts: they need a GPU, or SYCL from make toolchains.")
    setting = replace(setting, device=gpus[0])
    launches(setting)
    scatters(setting.device)
    print()
    gpu_front_ends.python_programs(setting)
