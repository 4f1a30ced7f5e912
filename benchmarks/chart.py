"""Draws the headline ratios as bars on a log axis, in SVG."""

import math
from html import escape
from itertools import groupby

from results import Row

# Each has a contrast of about 4 on both white and GitHub's dark background.
INK, WIN, LOSS = "#737b85", "#2f7de1", "#d4600f"
WIDTH = 760
LEFT, RIGHT = 250, 590  # The ends of the axis.
TOP, LINE, GAP = 46, 13, 4


def text(x: float, y: float, words: str, anchor: str = "start", colour: str = INK) -> str:
    place = f'x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}" opacity="{opacity}"/>'


def target_of(row: Row) -> float:
    """The ratio to the fastest peer at which the target is met."""
    ratio = row.target.ratio * row.ratio() / row.ratio(row.target.peer)
    share = row.share()
    return (
        min(ratio, row.ratio() * row.target.share / share) if share and row.target.share else ratio
    )


def draw(rows: list[Row]) -> str:
    powers = [math.log2(ratio) for row in rows for ratio in (row.ratio(), target_of(row))]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))

    def x_of(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    marks, y = [], TOP
    for name, group in groupby(rows, lambda row: row.name):
        marks.append(text(LEFT - 36, y, name, "end"))
        for row in group:
            colour = WIN if row.ratio() >= 1 else LOSS
            start, end = sorted([x_of(1), x_of(row.ratio())])
            marks += [
                text(LEFT - 8, y, row.dtype, "end"),
                box(start, y - 4, end - start, 8, colour),
                box(x_of(target_of(row)) - 1, y - 6, 2, 12, INK),
                text(RIGHT + 44, y, f"{row.ratio():.2f}", "end", colour),
                text(RIGHT + 52, y, row.fastest_peer().partition(",")[0]),
            ]
            y += LINE
        y += GAP
    axis = [
        text(
            (LEFT + RIGHT) / 2,
            10,
            "Times as fast as the fastest peer. A tick is the target.",
            "middle",
        ),
    ]
    for power in range(low, high + 1):
        x = x_of(2**power)
        axis.append(text(x, TOP - 17, str(2**power) if power >= 0 else f"1/{2**-power}", "middle"))
        axis.append(box(x - 0.5, TOP - 8, 1, y - TOP - GAP + 3, INK, 0.2 if power else 0.7))
    size = f'width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}"'
    root = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([root, *axis, *marks, "</svg>\n"])
