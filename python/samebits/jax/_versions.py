"""The releases of JAX that are tested. Its primitives and internals change between releases."""

import re
import warnings

OLDEST = (0, 8)
NEWEST = (0, 10)
REQUIREMENT = f"jax>={OLDEST[0]}.{OLDEST[1]},<{NEWEST[0]}.{NEWEST[1] + 1}"


def check() -> None:
    advice = f"Run: pip install '{REQUIREMENT}'"
    try:
        import jax
    except ModuleNotFoundError as error:
        message = f"samebits.jax needs JAX, which is not installed. {advice}"
        raise ModuleNotFoundError(message, name=error.name) from error
    release = tuple(map(int, re.findall(r"\d+", jax.__version__)[:2]))
    if release < OLDEST:
        raise ImportError(f"JAX {jax.__version__} is too old for samebits.jax. {advice}")
    if release > NEWEST:
        warnings.warn(
            f"JAX {jax.__version__} is newer than those that samebits.jax is tested with, so it "
            f"may fail. {advice}",
            stacklevel=3,
        )
