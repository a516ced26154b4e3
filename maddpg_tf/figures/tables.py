"""Tables as Markdown, CSV and LaTeX. Their text may be the user's, and stays text in each."""

import csv
import html
import io
import json
import math
import numbers
import os
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from tabulate import tabulate

from maddpg_tf.core.numbers import with_interval
from maddpg_tf.errors import UserError
from maddpg_tf.evaluation.intervals import Estimate
from maddpg_tf.figures.labels import Math, escaped_by
from maddpg_tf.runs.files import replacing
from maddpg_tf.runs.folder import as_output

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


class Mean(str):
    """A cell with a mean and its interval, which LaTeX sets as mathematics."""


class Best(Mean):
    """One that is set in bold."""


class Table:
    """Printed, it is a Markdown table. A notebook shows it as HTML."""

    def __init__(self, header: Cells, rows: Sequence[Cells], caption: str) -> None:
        self.header, self.rows, self.caption = header, rows, caption

    def __repr__(self) -> str:
        def text(cell: object) -> str:
            return f"**{cell}**" if isinstance(cell, Best) else escaped(cell)

        header, *rows = ([*map(text, row)] for row in (self.header, *self.rows))
        return f"{escaped(self.caption)}\n\n{markdown(header, rows)}"

    def _repr_html_(self) -> str:
        return as_html(self.header, self.rows, self.caption)

    def _save(
        self, output: str | os.PathLike[str], others: Mapping[str, Callable[[], str]]
    ) -> Path:
        """`others` give the text of a file, by the ending of its name."""
        texts = {
            ".md": lambda: f"{self}\n",
            ".tex": lambda: latex(self.header, self.rows, self.caption),
            **others,
        }
        path = cast(Path, output_path(Path(output), texts))
        text = texts[path.suffix.lower()]()
        with replacing(path) as file:
            file.write(text.encode())
        return path


def output_path(name: str | os.PathLike[str] | None, endings: Collection[str]) -> Path | None:
    """Of a file that the user has named, if any. Ask for it before any work is done."""
    if (path := as_output(name)) and path.suffix.lower() not in endings:
        raise UserError(f"Cannot write {path}: its name must end in {', '.join(endings)}.")
    return path


def markdown(header: Cells, rows: Iterable[Cells]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def aligned(rows: Sequence[Cells]) -> str:
    """For a terminal: names to the left, and numbers to the right."""
    sides = ["left"] + ["right"] * (len(rows[0]) - 1)
    return tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True)


def escaped(text: object) -> str:
    """For a Markdown cell. An underscore within a word means nothing there."""
    marks = re.compile(r"[\\`*\[\]<>|$~&]|(?<![^\W_])_|_(?![^\W_])")
    return escaped_by(lambda part: marks.sub(r"\\\g<0>", part), _on_one_line(text))


def _on_one_line(cell: object) -> str:
    return (Math if isinstance(cell, Math) else str)(" ".join(str(cell).split()))


def as_html(header: Cells, rows: Iterable[Cells], caption: str) -> str:
    def cell(value: object) -> str:
        text = (Math if isinstance(value, Math) else str)(html.escape(str(value)))
        text = escaped_by(lambda x: x.replace("$", "<span>$</span>"), text)  # or Jupyter sets it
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


def as_json(data: Any, indent: int | None = None) -> str:
    """JSON has no word for NaN, which becomes null, or for infinity, which 1e999 is read as."""
    words, text = {"NaN": "null", "Infinity": "1e999"}, json.dumps(data, indent=indent)
    return re.sub(r'"(?:\\.|[^"\\])*"|NaN|Infinity', lambda x: words.get(x[0], x[0]), text)


def latex(header: Cells, rows: Sequence[Cells], comment: str) -> str:
    """A tabular for the booktabs package, to go into the user's own table with their caption."""

    def cell(value: object) -> str:
        if isinstance(value, Mean):
            powers = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", value)
            signs = powers.replace("±", r"\pm").replace("inf", r"\infty")
            formula = "$" + signs.replace(",", "{,}") + "$"
            return rf"{{\boldmath{formula}}}" if isinstance(value, Best) else formula
        return escaped_by(lambda text: text.translate(LATEX), _on_one_line(value))

    sides = "".join(
        "r" if any(isinstance(each, Mean | numbers.Real) for each in column) else "l"
        for column in zip(*rows, strict=True)
    )
    first, *body = (" & ".join(map(cell, row)) + r" \\" for row in [header, *rows])
    top = [f"% {' '.join(comment.split())}", rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    return "\n".join([*top, first, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])


def mean_cell(found: Estimate, is_best: bool = False) -> str:
    return "" if math.isnan(found.mean) else (Best if is_best else Mean)(with_interval(*found))


def number(value: float) -> str:
    """To three or four figures, as papers give theirs."""
    return f"{value:,.{1 if abs(value) >= 10 else 2 if abs(value) >= 1 else 3}f}"
