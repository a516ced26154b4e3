"""Tables as Markdown and as CSV. Their text may be the user's, and stays text in both."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from tabulate import tabulate

from maddpg_tf.analysis.intervals import interval

Cells = Sequence[object]


def markdown(header: Cells, rows: Iterable[Cells]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def aligned(rows: Sequence[Cells]) -> str:
    """For a terminal: names to the left, and numbers to the right."""
    sides = ["left"] + ["right"] * (len(rows[0]) - 1)
    return tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True)


def escaped(text: str) -> str:
    """For a Markdown cell. An underscore within a word means nothing there."""
    return re.sub(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def as_csv(header: Cells, rows: Iterable[Cells]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.8g}"
        is_formula = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in [header, *rows])
    return text.getvalue()


def number(value: float, like: float | None = None) -> str:
    """To three or four figures; or to the decimal places that `like` would get."""
    size = abs(value if like is None else like)
    return f"{value:,.{1 if size >= 10 else 2 if size >= 1 else 3}f}"


def mean_and_interval(values: np.ndarray) -> str:
    mean, ends = float(np.mean(values)), interval(values)
    return number(mean) + (f" ± {number(ends[1] - mean, mean)}" if ends else "")
