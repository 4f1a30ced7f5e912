"""The rules, by kind of operation. Importing a module fills its rows of the table."""

from . import (  # noqa: F401
    arithmetic,
    attention,
    bags,
    convolution,
    creation,
    gradients,
    indexing,
    layers,
    linear_algebra,
    logic,
    moves,
    pooling,
    products,
    random,
    reductions,
    resampling,
    scattering,
    sequences,
)
