"""A run's CSV logs. They are read as we write them, and as a spreadsheet saves them."""

import csv
import io
import math
import re
from pathlib import Path
from typing import Any

from maddpg_tf.core.records import Arrays, Row, columns
from maddpg_tf.errors import UserError
from maddpg_tf.runs.files import replacing, writing

PLACE = ("episode", "steps")  # every log has these
OURS = re.compile(r"episode|steps|seconds|(return|step_reward)_\w+|\w+_(agent|worker)_\d+")

Cells = dict[str, Any]  # a row's numbers, and any notes that the user has added


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._header: list[str] | None = None  # of the file, once this object has written it

    def read(self) -> Arrays:
        """The columns that hold numbers. A log that was never written has none."""
        rows = self._rows()
        notes = {name for row in rows for name, cell in row.items() if isinstance(cell, str)}
        return columns({k: v for k, v in row.items() if k not in notes} for row in rows)

    def append(self, row: Row) -> None:
        if self._header is None or not row.keys() <= set(self._header):
            self._write([*self._rows(), row])
            return
        with writing(self.path), self.path.open("a", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(_formatted(row, self._header))

    def cut_after(self, steps: int) -> None:
        """Drops the rows that a restored run will write again."""
        if rows := self._rows():
            self._write([row for row in rows if row["steps"] <= steps])

    def _write(self, rows: list[Cells]) -> None:
        self._header = list(dict.fromkeys([*PLACE, *(name for row in rows for name in row)]))
        text = io.StringIO()
        lines = [self._header, *(_formatted(row, self._header) for row in rows)]
        csv.writer(text, lineterminator="\n").writerows(lines)
        with replacing(self.path) as file:
            file.write(text.getvalue().encode())

    def _rows(self) -> list[Cells]:
        if not self.path.exists():
            return []
        try:
            return _parsed(self.path.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise UserError(f"Cannot read {self.path}: save it as CSV in UTF-8.") from None
        except (OSError, csv.Error, UserError) as error:
            raise UserError(f"Cannot read {self.path}: {error}") from None


def _formatted(row: Cells, header: list[str]) -> list[str]:
    def text(cell: float | str) -> str:
        if isinstance(cell, str):
            return cell
        return "" if math.isnan(cell) else f"{cell:.0f}" if cell % 1 == 0 else f"{cell:.8g}"

    return [text(row.get(name, math.nan)) for name in header]


def _table(text: str) -> tuple[list[str], dict[int, list[str]]]:
    """The header, wherever it is, and the lines after it by number."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines = filter(any, ([cell.strip() for cell in cells] for cells in reader))
        for header in lines:
            if set(PLACE) <= set(names := [*map(_as_we_spell, header)]):
                body = ((reader.line_num, line) for line in lines)
                return names, {n: x for n, x in body if x != header and x[0][:1] != "#"}
    raise UserError("no line names the columns episode and steps.")


def _as_we_spell(name: str) -> str:
    ours = re.sub(r"[ -]+", "_", name.lower())
    return ours if OURS.fullmatch(ours) else name


def _parsed(text: str) -> list[Cells]:
    header, lines = _table(text)
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise UserError(f"two columns are called {twice[0]}.")
    cells = [cell for line in lines.values() for cell in line]
    decimal_comma = not any(re.fullmatch(r"-?[\d,]*\.\d+", cell) for cell in cells)
    rows = []
    for number, line in lines.items():
        if len(line) < len(header) and number == max(lines) and not text.endswith("\n"):
            break  # cut short by a full disk
        if any(line[len(header) :]):
            raise UserError(f"line {number} has {len(line)} cells for {len(header)} columns.")
        row: Cells = dict.fromkeys(filter(None, header), math.nan)
        for name, cell in zip(header, line, strict=False):
            if name and cell:
                comma_is_point = decimal_comma and name not in PLACE
                try:
                    row[name] = float(cell.replace(",", ".") if comma_is_point else cell)
                except ValueError:
                    if OURS.fullmatch(name):
                        raise UserError(
                            f"line {number} has {cell!r} under {name}, which is not a plain number."
                        ) from None
                    row[name] = cell
        if any(row[name] % 1 != 0 for name in PLACE):
            raise UserError(f"line {number} needs whole numbers under episode and steps.")
        rows.append(row)
    return sorted(rows, key=lambda row: row["steps"])
