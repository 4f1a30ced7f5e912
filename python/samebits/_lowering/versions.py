"""The releases of a library that its front end is tested with."""

import importlib
import re
from dataclasses import dataclass

from .._messages import warn


@dataclass(frozen=True)
class Releases:
    library: str
    package: str
    oldest: tuple[int, int]
    newest: tuple[int, int]

    @property
    def requirement(self) -> str:
        major, minor = self.newest
        return f"{self.package}>={self.oldest[0]}.{self.oldest[1]},<{major}.{minor + 1}"

    def check(self, front_end: str) -> None:
        """Refuses an older release, and warns of a newer one."""
        advice = f"Run: pip install '{self.requirement}'"
        try:
            version = importlib.import_module(self.package).__version__
        except ModuleNotFoundError as error:
            message = f"{front_end} needs {self.library}, which is not installed. {advice}"
            raise ModuleNotFoundError(message, name=error.name) from error
        release = tuple(map(int, re.findall(r"\d+", version)[:2]))
        if release < self.oldest:
            raise ImportError(f"{self.library} {version} is too old for {front_end}. {advice}")
        if release > self.newest:
            caveat = f"is newer than those that {front_end} is tested with, so it may fail"
            warn([f"{self.library} {version} {caveat}. {advice}"])


# Their operations and internals change between releases.
JAX = Releases("JAX", "jax", (0, 8), (0, 10))
PYTORCH = Releases("PyTorch", "torch", (2, 12), (2, 16))
