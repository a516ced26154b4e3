"""Tables as Markdown, CSV and LaTeX. Their text may be the user's, and stays text in each."""

import csv
import io
import math
import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from maddpg_tf.analysis.intervals import interval
from maddpg_tf.core.numbers import significant
from maddpg_tf.core.records import Arrays

Cells = Sequence[object]
LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {each: f"{{{each}}}" for each in "[]*"}  # which would be arguments of the \\ before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class Result(NamedTuple):
    """A row of a comparison."""

    task: str
    method: str
    varied: dict[str, Any]  # the settings in which rows differ
    after: int | None  # episodes of training, or steps. None for a rule or random play
    values: Arrays  # each metric, by seed
    published: dict[str, tuple[float, str]]  # with its source
    options: dict[str, Any]  # all of the task's, varied or not


class Estimate(str):
    """A mean with its interval, which LaTeX sets as mathematics."""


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


def latex(header: Cells, rows: Sequence[Cells], comment: str) -> str:
    """A tabular for the booktabs package, to go into the user's own table with their caption."""

    def cell(value: object) -> str:
        if isinstance(value, Estimate):
            powers = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", value)
            return "$" + powers.replace("±", r"\pm").replace(",", "{,}") + "$"
        return " ".join(str(value).split()).translate(LATEX)

    sides = "".join(
        "r" if any(isinstance(each, Estimate | numbers.Real) for each in column) else "l"
        for column in zip(*rows, strict=True)
    )
    first, *body = (" & ".join(map(cell, row)) + r" \\" for row in [header, *rows])
    top = [f"% {' '.join(comment.split())}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    return "\n".join([*top, first, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def estimates(column: Sequence[np.ndarray | None]) -> list[str]:
    """Means with their intervals, to one number of decimal places where that suits them all."""
    sizes = [abs(each.mean()) for each in column if each is not None and each.mean()] or [1.0]
    places = max(1, 2 - math.floor(math.log10(min(sizes))))  # three figures of the smallest
    is_alike = max(sizes) < min(1e9, 1e4 * min(sizes)) and places <= 6

    def text(value: float) -> str:
        shows = is_alike and (round(value, places) or not value)
        return f"{value:,.{places}f}" if shows else significant(value)

    def cell(values: np.ndarray) -> Estimate:
        mean, ends = values.mean(), interval(values)
        return Estimate(text(mean) + (f" ± {text(ends[1] - mean)}" if ends else ""))

    return ["" if values is None else cell(values) for values in column]


def number(value: float, like: float | None = None) -> str:
    """To three or four figures; or to the decimal places that `like` would get."""
    size = abs(value if like is None else like)
    return f"{value:,.{1 if size >= 10 else 2 if size >= 1 else 3}f}"


def mean_and_interval(values: np.ndarray) -> str:
    mean, ends = float(np.mean(values)), interval(values)
    return number(mean) + (f" ± {number(ends[1] - mean, mean)}" if ends else "")
