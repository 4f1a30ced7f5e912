"""Prints the rows of results.py."""

from common import print_table
from results import OURS, Row


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    value = seconds * scale
    return f"{value:.{(value < 10) + (value < 100)}f} {unit}"


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def cells_of(row: Row) -> list[str]:
    peer, target = row.fastest_peer(), row.target
    wanted, verdict = f"{target.ratio:g}", "yes" if row.is_met() else "no"
    if target.share:
        wanted += f", or {percent(target.share)}"
    if target.peer:
        wanted += f" to {target.peer}"
        verdict += f" ({row.ratio(target.peer):.2f})"
    times = [duration(row.seconds[OURS]), peer, duration(row.seconds[peer])]
    return [row.title, *times, f"{row.ratio():.2f}", wanted, verdict, percent(row.share())]


def print_runs(rows: list[Row]) -> None:
    runs = {row.run.started: row.run for row in rows if row.run}
    print("\nThese rows are from different runs.\n" if len(runs) > 1 else "")
    for started, run in sorted(runs.items()):
        names = dict.fromkeys(row.workload for row in rows if row.run == run)
        f64, f32, read = (run.limits[key] / 1e9 for key in ("f64", "f32", "bytes"))
        print(
            f"- {started}: {', '.join(names)}. {run.machine}. "
            f"Limits: {f64:.1f} G FMA/s in f64, {f32:.1f} in f32, and {read:.1f} GB/s read."
        )


def print_headline(rows: list[Row]) -> None:
    header = [
        "Workload",
        OURS,
        "Fastest peer",
        "Its time",
        "Ratio",
        "Target",
        "Met",
        "Of the limit",
    ]
    print_table(
        "Beside the fastest peer. The ratio is its time over ours.", [header, *map(cells_of, rows)]
    )
    print_runs(rows)


def print_times(rows: list[Row]) -> None:
    table = [["Workload", "Times", "Notes"]]
    for row in rows:
        times = "; ".join(f"{name}: {duration(s)}" for name, s in row.seconds.items())
        table.append([row.title, times, row.note])
    print_table("Every library's time", table)
