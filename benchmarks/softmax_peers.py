"""The softmax loss and gradient in each peer, served as softmax.cc serves ours.

Usage: softmax_peers.py PEER X.npy Y.npy PARAMETERS.npy DTYPE THREADS DEVICE

Peers are imported late, so that a process holds only one.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from turns import Array, Evaluate, flat_gradient, peers_device, serve, start_jax


def scikit_learn(x: Array, y: Array, parameters: Array, threads: int, device: str) -> Evaluate:
    """The function that LogisticRegression hands to its L-BFGS."""
    from sklearn._loss import HalfMultinomialLoss
    from sklearn.linear_model._linear_loss import LinearModelLoss

    loss = LinearModelLoss(HalfMultinomialLoss(n_classes=len(parameters)), fit_intercept=True)
    labels = y.astype(x.dtype)
    flat = parameters.ravel(order="F")
    return lambda: loss.loss_gradient(flat, x, labels, None, 1 / len(x), threads)


def jax_jit(
    x: Array, y: Array, parameters: Array, threads: int, device: str, by_class: bool
) -> Evaluate:
    """Its speed depends on whether the weights are stored by class or by feature."""
    jax = start_jax(device)
    jnp = jax.numpy

    def loss(p: Any, rows: Any, labels: Any) -> Any:
        w, b = p
        z = rows @ (w.T if by_class else w) + b
        losses = jax.nn.logsumexp(z, axis=1) - jnp.take_along_axis(z, labels[:, None], 1)[:, 0]
        return (losses.sum() + (w**2).sum() / 2) / len(rows)

    compiled = jax.jit(flat_gradient(loss))
    weights = np.ascontiguousarray(parameters[:, :-1] if by_class else parameters[:, :-1].T)
    arguments = jax.device_put(((weights, parameters[:, -1].copy()), x, y.astype(np.int32)))

    def evaluate() -> tuple[float, Array]:
        value, gradient = compiled(*arguments)
        return float(value), gradient

    return evaluate


def pytorch(x: Array, y: Array, parameters: Array, threads: int, device: str) -> Evaluate:
    import torch
    from torch.nn import functional

    torch.set_num_threads(threads)
    on_device = partial(torch.tensor, device=peers_device(device))
    rows, labels = on_device(x), on_device(y.astype(np.int64))
    weights = on_device(parameters[:, :-1], requires_grad=True)
    intercepts = on_device(parameters[:, -1], requires_grad=True)

    def evaluate() -> tuple[float, Array]:
        value = functional.cross_entropy(functional.linear(rows, weights, intercepts), labels)
        value = value + weights.square().sum() / (2 * len(rows))
        gradient = torch.column_stack(torch.autograd.grad(value, (weights, intercepts)))
        return value.item(), gradient

    return evaluate


PEERS: dict[str, Callable[[Array, Array, Array, int, str], Evaluate]] = {
    "scikit-learn": scikit_learn,
    "JAX, x @ W": partial(jax_jit, by_class=False),
    "JAX, x @ W.T": partial(jax_jit, by_class=True),
    "PyTorch": pytorch,
}


def main() -> None:
    peer, x, y, parameters, dtype, threads, device = sys.argv[1:]
    kind = np.float32 if dtype == "f32" else np.float64
    evaluate = PEERS[peer](
        np.load(x).astype(kind), np.load(y), np.load(parameters).astype(kind), int(threads), device
    )
    serve(evaluate)


if __name__ == "__main__":
    main()
