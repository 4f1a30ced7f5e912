"""The loss and gradient of burgers.cc in each peer.

Usage: burgers_peers.py PEER POINTS EDGE PARAMETERS DTYPE THREADS

Peers are imported late, so that a process holds only one.
"""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from turns import Array, Evaluate, serve

WIDTHS = [2, *[20] * 8, 1]
VISCOSITY = 0.01 / np.pi


def layers_of(parameters: Array) -> list[tuple[Array, Array]]:
    """For each output, the weights and then the intercept."""
    shapes = [(outputs, inputs + 1) for inputs, outputs in pairwise(WIDTHS)]
    parts = np.split(parameters, np.cumsum([a * b for a, b in shapes])[:-1])
    joined = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return [(each[:, :-1].copy(), each[:, -1].copy()) for each in joined]


def jax_jit(points: Array, edge: Array, parameters: Array, threads: int, by_row: bool) -> Evaluate:
    """In forward mode. Its speed depends on whether a point is a row or a column.

    It sizes its thread pool by the affinity mask, which run.py sets.
    """
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def loss(layers: Any, x: Any, t: Any, known: Any) -> Any:
        def u(x: Any, t: Any) -> Any:
            h = jnp.stack([x, t], axis=int(by_row))
            for number, (w, b) in enumerate(layers):
                h = jnp.tanh(h) if number > 0 else h
                h = h @ w + b if by_row else w @ h + b[:, None]
            return h.ravel()

        one = jnp.ones_like(x)
        (value, u_x), (_, u_xx) = jax.jvp(
            lambda at: jax.jvp(lambda s: u(s, t), (at,), (one,)), (x,), (one,)
        )
        u_t = jax.jvp(lambda s: u(x, s), (t,), (one,))[1]
        residual = u_t + value * u_x - VISCOSITY * u_xx
        return jnp.mean(residual**2) + jnp.mean((u(known[0], known[1]) - known[2]) ** 2)

    compiled = jax.jit(jax.value_and_grad(loss))
    layers = [(w.T.copy() if by_row else w, b) for w, b in layers_of(parameters)]
    arguments = jax.device_put((layers, *points.T.copy(), edge.T.copy()))

    def evaluate() -> tuple[float, Array]:
        value, gradient = compiled(*arguments)
        return float(value), np.concatenate([np.ravel(g) for g in jax.tree.leaves(gradient)])

    return evaluate


def pytorch(points: Array, edge: Array, parameters: Array, threads: int) -> Evaluate:
    import torch

    torch.set_num_threads(threads)
    layers = [[torch.tensor(a, requires_grad=True) for a in each] for each in layers_of(parameters)]
    rows, known = torch.tensor(points, requires_grad=True), torch.tensor(edge)

    def u(h: Any) -> Any:
        for number, (w, b) in enumerate(layers):
            h = torch.nn.functional.linear(torch.tanh(h) if number > 0 else h, w, b)
        return h[:, 0]

    def slopes(y: Any) -> Any:
        return torch.autograd.grad(y.sum(), rows, create_graph=True)[0].T

    def evaluate() -> tuple[float, Array]:
        value = u(rows)
        u_x, u_t = slopes(value)
        residual = u_t + value * u_x - VISCOSITY * slopes(u_x)[0]
        loss = residual.square().mean() + (u(known[:, :2]) - known[:, 2]).square().mean()
        gradient = torch.autograd.grad(loss, [a for each in layers for a in each])
        return loss.item(), torch.cat([g.ravel() for g in gradient]).numpy()

    return evaluate


PEERS: dict[str, Callable[[Array, Array, Array, int], Evaluate]] = {
    "JAX, x @ W": partial(jax_jit, by_row=True),
    "JAX, W @ x": partial(jax_jit, by_row=False),
    "PyTorch": pytorch,
}


def main() -> None:
    peer, *files, dtype, threads = sys.argv[1:]
    kind = np.float32 if dtype == "f32" else np.float64
    points, edge, parameters = (np.fromfile(name).astype(kind) for name in files)
    serve(PEERS[peer](points.reshape(-1, 2), edge.reshape(-1, 3), parameters, int(threads)))


if __name__ == "__main__":
    main()
