"""The rows of the headline table, and the file that keeps them between runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

OURS = "samebits"


@dataclass
class Target:
    ratio: float
    peer: str = ""  # The library that the ratio is to. By default, the fastest.
    share: float | None = None  # Of the limit. Reaching it also meets the target.


@dataclass
class Run:
    started: str
    machine: str
    limits: dict[str, float]  # FMAs per second by dtype, and "bytes" read per second.


@dataclass
class Row:
    name: str
    dtype: str
    target: Target
    fmas: int = 0  # Those that the work needs, if they can be counted.
    bytes_read: int = 0  # Likewise, from beyond the caches.
    seconds: dict[str, float] = field(default_factory=dict)  # By "library" or "library, variant".
    note: str = ""
    workload: str = ""
    run: Run | None = None

    @property
    def title(self) -> str:
        return f"{self.name}, {self.dtype}"

    def fastest_peer(self, library: str = "") -> str:
        peers = [name for name in self.seconds if name != OURS and name.startswith(library)]
        return min(peers, key=self.seconds.__getitem__)

    def ratio(self, library: str = "") -> float:
        return self.seconds[self.fastest_peer(library)] / self.seconds[OURS]

    def share(self) -> float | None:
        """The least time that the machine allows, over ours."""
        if not (self.run and self.fmas):
            return None
        limits = self.run.limits
        least = max(self.fmas / limits[self.dtype], self.bytes_read / limits["bytes"])
        return least / self.seconds[OURS]

    def is_met(self) -> bool:
        by_share = self.target.share is not None and (self.share() or 0) >= self.target.share
        return by_share or self.ratio(self.target.peer) >= self.target.ratio


def load(path: Path) -> list[Row]:
    records = json.loads(path.read_text()) if path.exists() else []
    return [Row(**r | {"target": Target(**r["target"]), "run": Run(**r["run"])}) for r in records]


def keep(path: Path, rows: list[Row]) -> None:
    """Each takes the place of the file's row with its title."""
    latest = {row.title: row for row in load(path) + rows}
    path.write_text(json.dumps(list(map(asdict, latest.values())), indent=1) + "\n")
