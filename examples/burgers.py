"""A physics-informed network for Burgers' equation, u_t + u u_x = nu u_xx, for x in [-1, 1] and t
in [0, 1], with u(x, 0) = -sin(pi x) and u(-1, t) = u(1, t) = 0. It never sees the solution.

Usage: python burgers.py [ITERATIONS] [POINTS]
"""

import sys
from itertools import pairwise
from math import pi, sqrt

import samebits as sb
from samebits import Tensor

ITERATIONS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
POINTS = int(sys.argv[2]) if len(sys.argv) > 2 else 5000
VISCOSITY = 0.01 / pi

Layers = list[tuple[Tensor, Tensor]]


def solution(layers: Layers, x: Tensor, t: Tensor) -> Tensor:
    """It meets the initial and boundary conditions whatever the network gives."""
    h = sb.concatenate([x, t], axis=1)
    for weights, bias in layers[:-1]:
        h = sb.tanh(h @ weights + bias)
    weights, bias = layers[-1]
    return t * (1 - x**2) * (h @ weights + bias) - sb.sin(pi * x)


@sb.compile
def loss(layers: Layers, x: Tensor, t: Tensor) -> Tensor:
    # Points do not interact, so a tangent of ones gives each point's own derivative.
    one = (sb.ones_like(x),)
    (u, u_x), (_, u_xx) = sb.jvp(
        lambda x: sb.jvp(lambda x: solution(layers, x, t), (x,), one), (x,), one
    )
    _, u_t = sb.jvp(lambda t: solution(layers, x, t), (t,), one)
    return sb.mean((u_t + u * u_x - VISCOSITY * u_xx) ** 2)


def exact(x: Tensor, t: Tensor) -> Tensor:
    """Cole and Hopf's formula, by the trapezoidal rule. It is for measuring the error."""
    z = sb.arange(-12, 12, 0.1)
    angle = pi * (x - sb.sqrt(4 * VISCOSITY * t) * z)
    weights = sb.softmax(-(z**2) - sb.cos(angle) / (2 * pi * VISCOSITY))
    return -sb.batch_dot(weights, sb.sin(angle))[:, None]


start = [
    (sb.normal((0, layer), (inputs, outputs)) * sqrt(2 / (inputs + outputs)), sb.zeros(outputs))
    for layer, (inputs, outputs) in enumerate(pairwise([2, 20, 20, 20, 20, 1]))
]
# The points are drawn towards the shock that forms at x = 0.
x = sb.sinh(8 * sb.uniform(1, (POINTS, 1)) - 4) / sb.sinh(4)
t = sb.uniform(2, (POINTS, 1))
result = sb.minimize(loss, start, (x, t), update="ssbroyden", maxiter=ITERATIONS, progress=True)

x, t = 2 * sb.uniform(3, (10_000, 1)) - 1, sb.uniform(4, (10_000, 1))
error = sb.vector_norm(solution(result.x, x, t) - exact(x, t)) / sb.vector_norm(exact(x, t))
print(f"loss {result.fun:.2e}, relative L2 error {error:.2e}")
