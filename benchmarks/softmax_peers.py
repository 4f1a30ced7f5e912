"""The softmax loss and gradient in each peer, served as softmax.cc serves ours.

Usage: softmax_peers.py PEER X.npy Y.npy PARAMETERS.npy HIDDEN DTYPE THREADS DEVICE

Peers are imported late, so that a process holds only one.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from serving import (
    DTYPES,
    Array,
    Evaluate,
    flat_gradient,
    layers_of,
    peers_device,
    serve,
    start_jax,
    torch_evaluate,
)

CLASSES = 10
Layers = list[tuple[Array, Array]]  # With tanh between them.


def scikit_learn(x: Array, y: Array, layers: Layers, threads: int, device: str) -> Evaluate:
    """The function that LogisticRegression hands to its L-BFGS."""
    from sklearn._loss import HalfMultinomialLoss
    from sklearn.linear_model._linear_loss import LinearModelLoss

    (parameters,) = map(np.column_stack, layers)
    loss = LinearModelLoss(HalfMultinomialLoss(n_classes=len(parameters)), fit_intercept=True)
    labels = y.astype(x.dtype)
    flat = parameters.ravel(order="F")
    return lambda: loss.loss_gradient(flat, x, labels, None, 1 / len(x), threads)


def jax_jit(
    x: Array, y: Array, layers: Layers, threads: int, device: str, by_output: bool
) -> Evaluate:
    """Its speed depends on whether the weights are stored by output or by input."""
    jax = start_jax(device)
    jnp = jax.numpy

    def loss(stack: Any, z: Any, labels: Any) -> Any:
        for number, (w, b) in enumerate(stack):
            z = (jnp.tanh(z) if number > 0 else z) @ (w.T if by_output else w) + b
        losses = jax.nn.logsumexp(z, axis=1) - jnp.take_along_axis(z, labels[:, None], 1)[:, 0]
        return (losses.sum() + sum((w**2).sum() for w, _ in stack) / 2) / len(z)

    compiled = jax.jit(flat_gradient(loss))
    stack = [(w if by_output else w.T.copy(), b) for w, b in layers]
    arguments = jax.device_put((stack, x, y.astype(np.int32)))

    def evaluate() -> tuple[float, Array]:
        value, gradient = compiled(*arguments)
        return float(value), gradient

    return evaluate


def pytorch(x: Array, y: Array, layers: Layers, threads: int, device: str) -> Evaluate:
    import torch
    from torch.nn import functional

    torch.set_num_threads(threads)
    on_device = partial(torch.tensor, device=peers_device(device))
    rows, labels = on_device(x), on_device(y.astype(np.int64))
    stack = [[on_device(array, requires_grad=True) for array in layer] for layer in layers]

    def loss() -> Any:
        z = functional.linear(rows, *stack[0])
        for layer in stack[1:]:
            z = functional.linear(z.tanh_(), *layer)
        penalty = sum(w.square().sum() for w, _ in stack) / (2 * len(rows))
        return functional.cross_entropy(z, labels) + penalty

    return torch_evaluate(loss, [tensor for layer in stack for tensor in layer])


PEERS: dict[str, Callable[[Array, Array, Layers, int, str], Evaluate]] = {
    "scikit-learn": scikit_learn,
    "JAX, x @ W": partial(jax_jit, by_output=False),
    "JAX, x @ W.T": partial(jax_jit, by_output=True),
    "PyTorch": pytorch,
}
GENERAL_PEERS = [peer for peer in PEERS if peer != "scikit-learn"]  # For networks, and for GPUs.


def widths_of(x: Array, hidden: int) -> list[int]:
    return [width for width in (x.shape[1], hidden, CLASSES) if width > 0]


def main() -> None:
    peer, features, labels, parameters, hidden, dtype, threads, device = sys.argv[1:]
    x = np.load(features).astype(DTYPES[dtype], copy=False)
    layers = layers_of(np.load(parameters).astype(x.dtype), widths_of(x, int(hidden)))
    serve(PEERS[peer](x, np.load(labels), layers, int(threads), device))


if __name__ == "__main__":
    main()
