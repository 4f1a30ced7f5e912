"""Reproduces the command's bits from docs/numerics.md alone, with exact rational arithmetic."""

import json
import math
import re
from fractions import Fraction

import numpy as np
from safetensors import safe_open

from support import MODEL, ROOT, fit, generate, parameters, predict_numbers, write_arrays

DOC = (ROOT / "docs/numerics.md").read_text()


def fma(a, b, c):
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def tree(results):
    while len(results) > 1:
        pairs = [a + b for a, b in zip(results[::2], results[1::2], strict=False)]
        results = pairs + results[2 * len(pairs) :]
    return results[0]


def leaves(terms):
    return [terms[first : first + 256] for first in range(0, len(terms), 256)]


def dot(a, b):
    def leaf(terms):
        lanes = [0.0] * 32
        for i, (x, y) in enumerate(terms):
            lanes[i % 32] = fma(x, y, lanes[i % 32])
        for half in (16, 8, 4, 2, 1):
            lanes = [lanes[i] + lanes[i + half] for i in range(half)]
        return lanes[0]

    return tree([leaf(terms) for terms in leaves(list(zip(a, b, strict=True)))])


def total(terms):
    return dot(terms, [1.0] * len(terms))


def product(a, b):
    def leaf(terms):
        chain = 0.0
        for x, y in terms:
            chain = fma(x, y, chain)
        return chain

    return tree([leaf(terms) for terms in leaves(list(zip(a, b, strict=True)))])


def documented(name):
    line = re.search(rf"^{name} *= (.*(?:\n  .*)*)", DOC, re.MULTILINE)[1]
    return [float.fromhex(number) for number in line.split()]


def exp(x):
    (log2e,), (high,), (low,), c = map(documented, ("LOG2E", "LN2_HIGH", "LN2_LOW", "C"))
    k = round(Fraction(x) * Fraction(log2e))
    r_high = fma(k, -high, x)
    r_low = k * -low
    r = r_high + r_low
    even, odd = c[10], c[9]
    for i in (8, 6, 4, 2, 0):
        even = fma(even, r * r, c[i])
    for i in (7, 5, 3, 1):
        odd = fma(odd, r * r, c[i])
    head = 1 + r_high
    tail = fma(r * r, fma(odd, r, even), ((1 - head) + r_high) + r_low)
    return math.ldexp(head + tail, k)


def test_margins_and_probabilities():
    x, y = generate("multi", 300, 1300, classes=37)
    fit(*write_arrays(x, y), "--objective=multi:softprob", "--precondition=none", "--max-iter=5")
    np.save("few.npy", x[:2])
    weights, intercepts = parameters()
    for row, margins, probabilities in zip(
        x[:2], predict_numbers("few.npy", "--as=margin"), predict_numbers("few.npy"), strict=True
    ):
        z = [product(w, row) + b for w, b in zip(weights, intercepts, strict=True)]
        assert margins.tolist() == z
        powers = [exp(margin - max(z)) for margin in z]
        assert probabilities.tolist() == [power / total(powers) for power in powers]


def test_sums_over_rows():
    x, y = generate("reg:squarederror", 1700, 2)
    weight = np.random.default_rng(0).uniform(0, 2, len(y))
    summary = fit(*write_arrays(np.column_stack([x, weight]), y), "--weight=x2")
    assert summary["initial_loss"] == dot(weight, y * y * 0.5) / total(weight)
    with safe_open(MODEL, "numpy") as file:
        means = json.loads(file.metadata()["fill"])
    assert means == [product(weight, column) / total(weight) for column in x.T]
