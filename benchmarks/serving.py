"""What the processes that turns.py times share. serve.h is `serve` for those in C++."""

import json
import os
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Evaluate = Callable[[], tuple[float, Any]]  # The gradient may stay on its device.

DTYPES: dict[str, Any] = {"f64": np.float64, "f32": np.float32}


def start_jax(device: str) -> Any:
    """It sizes its thread pool by the affinity mask, which run.py sets."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The others need the GPU too.
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")  # Otherwise f32 is TF32 on a GPU.
    jax.config.update("jax_platforms", "cuda,cpu" if peers_device(device) == "cuda" else "cpu")
    return jax


def flat_gradient(loss: Callable[..., Any]) -> Callable[..., tuple[Any, Any]]:
    """JAX's `value_and_grad`, with the gradient as one vector."""
    import jax

    def both(*arguments: Any) -> tuple[Any, Any]:
        value, gradient = jax.value_and_grad(loss)(*arguments)
        return value, jax.numpy.concatenate([part.ravel() for part in jax.tree.leaves(gradient)])

    return both


def torch_evaluate(loss: Callable[[], Any], parameters: list[Any]) -> Evaluate:
    import torch

    def evaluate() -> tuple[float, Any]:
        value = loss()
        gradient = torch.cat([g.ravel() for g in torch.autograd.grad(value, parameters)])
        return value.item(), gradient

    return evaluate


def peers_device(device: str) -> str:
    """They have no SYCL."""
    return "cuda" if device.startswith("cuda") else "cpu"


def layers_of(parameters: Array, widths: list[int]) -> list[tuple[Array, Array]]:
    """From a `Network`'s parameters: for each output, the weights and then the intercept."""
    shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(widths)]
    parts = np.split(parameters.ravel(), np.cumsum([a * b for a, b in shapes])[:-1])
    joined = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return [(each[:, :-1].copy(), each[:, -1].copy()) for each in joined]


def serve(evaluate: Evaluate) -> None:
    for line in sys.stdin:
        seconds, left = [], float(line)
        while left > 0:
            gradient: Any = None  # Its memory can be used again.
            before = time.perf_counter()
            loss, gradient = evaluate()
            seconds.append(time.perf_counter() - before)
            left -= seconds[-1]
        length = float((gradient**2).sum())
        print(json.dumps({"seconds": seconds, "loss": float(loss), "gradient": length}), flush=True)
