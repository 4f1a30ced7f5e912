"""Matrices that are hard to factor, by kind."""

import numpy as np


def with_values(rng, rows, columns, values):
    u, v = (np.linalg.qr(rng.normal(size=(n, len(values))))[0] for n in (rows, columns))
    return u * values @ v.T


def symmetric_with_values(rng, values):
    q = np.linalg.qr(rng.normal(size=(len(values), len(values))))[0]
    return q * values @ q.T


def spectra(rng, count, dtype):
    eps = float(np.finfo(dtype).eps)
    return {
        "ill-conditioned": np.geomspace(1, eps, count),
        "clustered": 1 + 4 * eps * rng.integers(-3, 4, count),
        "two clusters": np.where(np.arange(count) % 2, 1, np.sqrt(eps)),
        "rank-deficient": np.where(np.arange(count) % 3, 0, rng.uniform(1, 2, count)),
    }


def _of_any_symmetry(normal, dtype):
    """Each is symmetric if `normal` is."""
    rows, columns = normal.shape
    far = 1e300 if dtype == np.float64 else 1e34
    down, across = (np.geomspace(1, far**-0.4, n) for n in (rows, columns))
    graded = down[:, None] * normal * across
    i, j = np.indices(normal.shape)
    return {
        "normal": normal,
        "graded": graded,
        "graded upward": np.flip(graded),
        "huge": normal * far,
        "tiny": normal / far,
        "zero": np.zeros_like(normal),
        "ones": np.ones_like(normal),
        "identity": np.eye(rows, columns),
        "Hilbert": 1 / (i + j + 1),
        "Wilkinson": np.where(i == j, abs(i - rows // 2), abs(i - j) == 1),
        "zero diagonal": np.where(abs(i - j) == 1, normal, 0),
        "sparse, of all sizes": np.where(abs(normal) > 1, far ** np.sin(1e3 * normal) * normal, 0),
    }


def general(rng, rows, columns, dtype):
    normal = rng.normal(size=(rows, columns))
    kinds = _of_any_symmetry(normal, dtype)
    for name, values in spectra(rng, min(rows, columns), dtype).items():
        kinds[name] = with_values(rng, rows, columns, values)
    kinds["graded rows"] = np.geomspace(1, 1e-20, rows)[:, None] * normal
    kinds["graded columns"] = np.geomspace(1e-20, 1, columns) * normal
    kinds["Kahan"] = 0.93 ** np.arange(rows)[:, None] * (
        np.eye(rows, columns) - 0.36 * np.triu(np.ones_like(normal), 1)
    )
    return {name: a.astype(dtype) for name, a in kinds.items()}


def symmetric(rng, size, dtype):
    normal = rng.normal(size=(size, size))
    kinds = _of_any_symmetry(normal + normal.T, dtype)
    for name, values in spectra(rng, size, dtype).items():
        kinds[name] = symmetric_with_values(rng, values * rng.choice([-1, 1], size))
    return {name: (np.tril(a) + np.tril(a, -1).T).astype(dtype) for name, a in kinds.items()}
