"""samebits and SciPy's L-BFGS-B, each with a record of the values that it saw."""

import ctypes
from dataclasses import dataclass

import numpy as np
import scipy.optimize

from support import BUILD

STATUSES = ["converged", "max_iterations", "max_evaluations", "stalled", "not_finite", "stopped"]
DOUBLES = ctypes.POINTER(ctypes.c_double)


@dataclass
class Run:
    x: np.ndarray
    status: str
    values: np.ndarray

    def evaluations_to(self, value):
        reached = np.flatnonzero(self.values <= value)
        return reached[0] + 1 if len(reached) else None


def sum_of_squares(residuals):
    """The value and the exact gradient, by complex steps. `residuals` takes a column for each."""

    def function(x):
        with np.errstate(all="ignore"):
            r = np.asarray(residuals(x[:, None] + 1e-150j * np.eye(len(x))))
            # A complex root or logarithm exists where the real one does not.
            real = np.asarray(residuals(x[:, None]))[:, 0]
            return real @ real, 2 * real @ (r.imag * 1e150)

    return function


def run_ours(function, start, bounds=None):
    x, values = np.array(start, float), []

    @ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, DOUBLES)
    def callback(at, gradient):
        value, np.ctypeslib.as_array(gradient, x.shape)[:] = function(np.array(at[: len(x)]))
        values.append(value)
        return value

    walls = [None, None] if bounds is None else np.array(bounds, float).T.copy()
    pointers = [None if v is None else v.ctypes.data_as(DOUBLES) for v in (x, *walls)]
    library = ctypes.CDLL(BUILD / "tests/libminimize_bridge.so")
    status = library.minimize_with_defaults(callback, pointers[0], len(x), *pointers[1:])
    return Run(x, STATUSES[status], np.array(values))


def run_scipy(function, start, bounds=None, **options):
    values = []

    def recorded(x):
        value, gradient = function(x)
        values.append(value)
        return value, gradient

    result = scipy.optimize.minimize(
        recorded,
        np.array(start, float),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options=options,
    )
    return Run(result.x, "converged" if result.success else "stalled", np.array(values))
