"""Cases: a list of episodes, each given by the options that the environment's reset() gets."""

import codecs
import csv
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from maddpg_tf.config.fields import literal
from maddpg_tf.errors import UserError

MAX_CASES = 100_000
FORMS = "NAME=VALUES as in day=1,5,10-19, a .csv file with a row for each, or a .json list of dicts"

Case = dict[str, Any]
Cases = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


def read_cases(given: Cases | None) -> list[Case]:
    if given is None:
        return []
    found: Any = given
    if isinstance(given, str | os.PathLike):
        text = os.fspath(given)
        found = _in_file(Path(text).expanduser()) if _is_file(text) else _in_text(text)
    found = list(found) if isinstance(found, Iterable) else [found]
    if not all(isinstance(case, Mapping) for case in found):
        raise UserError(f"Cases are {FORMS}. These are not: {given!r:.200}.")
    if not 1 <= len(found) <= MAX_CASES:
        raise UserError(f"Give from 1 to {MAX_CASES:,} cases, not {len(found):,}.")
    return [
        {name: x.item() if isinstance(x, np.generic) else x for name, x in case.items()}
        for case in found
    ]


def as_setting(given: Cases) -> str | list[Case]:
    """A run stores what a file held, so that it does not depend on the file."""
    cases = read_cases(given)
    try:
        json.dumps(cases)
    except TypeError as error:
        raise UserError(f"--eval-cases are saved with the run as JSON, but: {error}.") from None
    return given if isinstance(given, str) and not _is_file(given) else cases


def how_many(episodes: int | None, cases: list[Case], usual: int, flag: str = "--episodes") -> int:
    if cases and episodes not in (None, len(cases)):
        raise UserError(f"Each of the {len(cases):,} cases is played once. Leave out {flag}.")
    return len(cases) or (usual if episodes is None else episodes)


def _is_file(text: str) -> bool:
    """A value may be a file's name too, as in profile=june.csv."""
    return text.lower().endswith((".csv", ".json")) and ("=" not in text or os.path.isfile(text))


def _in_text(text: str) -> list[Case]:
    name, _, rest = (part.strip() for part in text.partition("="))
    values: list[Any] = []
    for piece in filter(None, map(str.strip, rest.split(","))):
        if ends := re.fullmatch(r"(\d+)-(\d+)", piece):
            first, last = map(int, ends.groups())
            if not 0 <= last - first < MAX_CASES:
                raise UserError(f"The cases {piece} must go upwards, over at most {MAX_CASES:,}.")
            values += range(first, last + 1)
        elif "=" in piece:
            raise UserError(
                f"{text!r} names several options. Such cases need a .csv or .json file."
            )
        else:
            values.append(literal(piece))
    if not (name and values):
        raise UserError(f"Cases are {FORMS}. These are not: {text!r}.")
    return [{name: value} for value in values]


def _in_file(path: Path) -> Any:
    try:
        data = path.read_bytes()  # PowerShell writes UTF-16
        text = data.decode("utf-16" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig")
        return json.loads(text) if path.suffix.lower() == ".json" else _in_table(text)
    except UnicodeError:
        raise UserError(f"Cannot read the cases in {path}. Save it as UTF-8.") from None
    except (OSError, ValueError, csv.Error) as error:
        raise UserError(f"Cannot read the cases in {path}: {error}.") from None


def _in_table(text: str) -> list[Case]:
    """As spreadsheets and pandas write one: with any separator, empty rows, or an index."""
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    lines = ([x.strip() for x in row] for row in csv.reader(text.splitlines(), delimiter=separator))
    names, *rows = [line for line in lines if any(line)] or [[]]
    if any(len(row) != len(names) for row in rows):
        raise ValueError(f"each line must have {len(names)} cell(s), as the first has")
    columns: dict[str, Sequence[str]] = {}
    for k, (name, *cells) in enumerate(zip(names, *rows, strict=True)):
        is_index = k == 0 and all(map(str.isdecimal, cells))
        if not name and (is_index or not any(cells)):
            continue
        if not name or literal(name) != name or name in columns:
            raise ValueError("its first line must name the options, each once")
        columns[name] = cells
    cases = (
        {name: _in_cell(cells[k], separator) for name, cells in columns.items() if cells[k]}
        for k in range(len(rows))
    )
    return list(filter(None, cases))


def _in_cell(text: str, separator: str) -> Any:
    """To Python, a spreadsheet's FALSE is text, which is true, and its 0,5 is a pair."""
    if text in ("TRUE", "FALSE"):
        return text == "TRUE"
    if separator == ";" and re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", text):
        return float(text.replace(",", "."))
    if re.fullmatch(r"-?[\d.]+(,[\d.]+)+", text):
        raise ValueError(f"{text} is unclear. Write a number as 1200.5, and a list as [1, 2]")
    return literal(text)
