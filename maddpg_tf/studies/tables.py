"""Tables as Markdown, CSV and LaTeX. Their text may be the user's, and stays text in each."""

import csv
import html
import io
import math
import numbers
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from tabulate import tabulate

from maddpg_tf.analysis.intervals import Estimate, difference, estimate, interval
from maddpg_tf.core.numbers import significant
from maddpg_tf.core.records import Arrays

Cells = Sequence[object]
GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega"
).split()
SYMBOLS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega leq geq approx neq infty".split()
LATEX = str.maketrans(
    {each: f"\\{each}" for each in "&%$#_{}"}
    | {each: f"{{{each}}}" for each in "[]*"}  # which would be arguments of the \\ before them
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # pdfLaTeX stops at these in text, though it reads accents and signs such as € and ².
    | {
        unicodedata.lookup(f"greek small letter {x.replace('mbd', 'md')}"): f"$\\{x}$"
        for x in GREEK
    }
    | {each: f"$\\{name}$" for each, name in zip("ΓΔΘΛΞΠΣΦΨΩ≤≥≈≠∞", SYMBOLS, strict=True)}
    | {each: f"$_{k}$" for k, each in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {"−": "$-$"}
)


class Result(NamedTuple):
    """A row of a comparison."""

    task: str
    method: str
    varied: dict[str, Any]  # the settings in which rows differ
    after: int | None  # episodes of training, or steps. None for a rule or random play
    scores: Arrays  # each metric as [seeds, episodes]. A log's row counts as one episode
    published: dict[str, tuple[float, str]]  # with its source
    options: dict[str, Any]  # all of the task's, varied or not
    minus: "Result | None" = None  # the row from which this one shows its difference

    @property
    def values(self) -> Arrays:
        """Each metric, by seed."""
        return {name: self._by_seed(name) for name in self.scores}

    def estimate(self, name: str) -> Estimate:
        if self.minus:
            return difference(self.scores[name], self.minus.scores[name])
        return estimate(self._by_seed(name))

    def beats(self, other: "Result", name: str, sign: int) -> bool:
        """Beyond chance. One seed cannot show that of two ways to train, as seeds differ."""
        if self.after and other.after and min(len(x.scores[name]) for x in (self, other)) < 2:
            return False
        gap = difference(self.scores[name], other.scores[name])
        return sign * gap.mean > gap.half

    def _by_seed(self, name: str) -> np.ndarray:
        return np.array([np.nanmean(x) for x in self.scores[name] if np.isfinite(x).any()])


class Mean(str):
    """A cell with a mean and its interval, which LaTeX sets as mathematics."""


class Best(Mean):
    """One that is set in bold."""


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


def as_html(header: Cells, rows: Iterable[Cells], caption: str) -> str:
    def cell(value: object) -> str:
        text = html.escape(str(value)).replace("$", "<span>$</span>")  # or Jupyter sets mathematics
        return f"<b>{text}</b>" if isinstance(value, Best) else text

    first, *body = ([*map(cell, row)] for row in [header, *rows])
    return f"<p>{cell(caption)}</p>\n{tabulate(body, first, 'unsafehtml', disable_numparse=True)}"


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
        if isinstance(value, Mean):
            powers = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", value)
            formula = "$" + powers.replace("±", r"\pm").replace(",", "{,}") + "$"
            return rf"{{\boldmath{formula}}}" if isinstance(value, Best) else formula
        return " ".join(str(value).split()).translate(LATEX)

    sides = "".join(
        "r" if any(isinstance(each, Mean | numbers.Real) for each in column) else "l"
        for column in zip(*rows, strict=True)
    )
    first, *body = (" & ".join(map(cell, row)) + r" \\" for row in [header, *rows])
    top = [f"% {' '.join(comment.split())}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    return "\n".join([*top, first, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def estimates(column: Sequence[Estimate | None]) -> list[str]:
    """Means with their intervals, to one number of decimal places where that suits them all."""
    sizes = [abs(each.mean) for each in column if each and abs(each.mean) > 0] or [1.0]
    places = max(1, 2 - math.floor(math.log10(min(sizes))))  # three figures of the smallest
    is_alike = max(sizes) < min(1e9, 1e4 * min(sizes)) and places <= 6

    def text(value: float) -> str:
        shows = is_alike and (round(value, places) or not value)
        return f"{value:,.{places}f}" if shows else significant(value)

    def cell(each: Estimate) -> Mean:
        return Mean(text(each.mean) + (f" ± {text(each.half)}" if each.ends else ""))

    return [cell(each) if each and not math.isnan(each.mean) else "" for each in column]


def number(value: float, like: float | None = None) -> str:
    """To three or four figures; or to the decimal places that `like` would get."""
    size = abs(value if like is None else like)
    return f"{value:,.{1 if size >= 10 else 2 if size >= 1 else 3}f}"


def mean_and_interval(values: np.ndarray) -> str:
    mean, ends = float(np.mean(values)), interval(values)
    return number(mean) + (f" ± {number(ends[1] - mean, mean)}" if ends else "")
