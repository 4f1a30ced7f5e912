"""The loss and gradient of burgers.cc in each peer.

Usage: burgers_peers.py PEER POINTS EDGE PARAMETERS DTYPE THREADS DEVICE

The PEER "iteration" prints the seconds of one iteration of PyTorch's L-BFGS.

Peers are imported late, so that a process holds only one.
"""

import sys
import time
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

WIDTHS = [2, *[20] * 8, 1]
HISTORY = 50
VISCOSITY = 0.01 / np.pi


def jax_jit(
    points: Array, edge: Array, parameters: Array, threads: int, device: str, by_row: bool
) -> Evaluate:
    """In forward mode. Its speed depends on whether a point is a row or a column."""
    jax = start_jax(device)
    jnp = jax.numpy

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

    compiled = jax.jit(flat_gradient(loss))
    layers = [(w.T.copy() if by_row else w, b) for w, b in layers_of(parameters, WIDTHS)]
    arguments = jax.device_put((layers, *points.T.copy(), edge.T.copy()))

    def evaluate() -> tuple[float, Array]:
        value, gradient = compiled(*arguments)
        return float(value), gradient

    return evaluate


def torch_loss(
    points: Array, edge: Array, parameters: Array, threads: int, device: str
) -> tuple[Callable[[], Any], list[Any]]:
    """The loss, and its parameters."""
    import torch

    torch.set_num_threads(threads)
    variable = partial(torch.tensor, device=peers_device(device), requires_grad=True)
    layers = [[variable(a) for a in each] for each in layers_of(parameters, WIDTHS)]
    rows, known = variable(points), variable(edge).detach()

    def u(h: Any) -> Any:
        for number, (w, b) in enumerate(layers):
            h = torch.nn.functional.linear(torch.tanh(h) if number > 0 else h, w, b)
        return h[:, 0]

    def slopes(y: Any) -> Any:
        return torch.autograd.grad(y.sum(), rows, create_graph=True)[0].T

    def loss() -> Any:
        value = u(rows)
        u_x, u_t = slopes(value)
        residual = u_t + value * u_x - VISCOSITY * slopes(u_x)[0]
        return residual.square().mean() + (u(known[:, :2]) - known[:, 2]).square().mean()

    return loss, [a for each in layers for a in each]


def torch_iteration(*problem: Any) -> float:
    """The mean seconds, after as many iterations as fill the history."""
    import torch

    loss, parameters = torch_loss(*problem)
    limits = {
        "max_iter": HISTORY,
        "max_eval": 10 * HISTORY,
        "tolerance_grad": 0,
        "tolerance_change": 0,
    }
    optimiser = torch.optim.LBFGS(
        parameters, history_size=HISTORY, line_search_fn="strong_wolfe", **limits
    )

    def closure() -> Any:
        optimiser.zero_grad()
        value = loss()
        value.backward(inputs=parameters)
        return value.detach()

    marks = []
    for _ in range(2):
        optimiser.step(closure)
        marks.append((time.perf_counter(), int(optimiser.state[parameters[0]]["n_iter"])))
    return (marks[1][0] - marks[0][0]) / (marks[1][1] - marks[0][1])


PEERS: dict[str, Callable[[Array, Array, Array, int, str], Evaluate]] = {
    "JAX, x @ W": partial(jax_jit, by_row=True),
    "JAX, W @ x": partial(jax_jit, by_row=False),
    "PyTorch": lambda *problem: torch_evaluate(*torch_loss(*problem)),
}


def main() -> None:
    peer, *files, dtype, threads, device = sys.argv[1:]
    points, edge, parameters = (np.fromfile(name).astype(DTYPES[dtype]) for name in files)
    problem = points.reshape(-1, 2), edge.reshape(-1, 3), parameters, int(threads), device
    if peer == "iteration":
        print(torch_iteration(*problem))
    else:
        serve(PEERS[peer](*problem))


if __name__ == "__main__":
    main()
