"""The result of `compare`: a row per method and setting, as a table or as a figure."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from maddpg_tf.config.resolving import SHORTHANDS
from maddpg_tf.errors import UserError, check_known
from maddpg_tf.evaluation.intervals import Estimate
from maddpg_tf.figures import canvas, tables
from maddpg_tf.figures.groups import Setting, setting_along, varied_in
from maddpg_tf.figures.labels import Labels
from maddpg_tf.figures.panels import draw_bars, draw_distributions
from maddpg_tf.figures.results import spelled_out, summarise
from maddpg_tf.figures.trends import draw_trade_offs, draw_trends

FORMATS = (".md", ".csv", ".tex", ".json")
LONG_CSV = "task setting after quantity seeds mean low high published source".split()


class Comparison(tables.Table):
    """Get one from `compare`. Printed, it is a Markdown table."""

    def __init__(
        self,
        results: pd.DataFrame,
        settings: Sequence[Setting],
        signs: Mapping[str, int],
        caption: str,
        text: Labels,
        as_json: Callable[[Labels], str],
        steps: Callable[[], pd.DataFrame] | None,
    ) -> None:
        """`results` is a `long_table`, and so is what `steps` gives if episodes were played."""
        self.settings, self._results, self._text = settings, results, text
        self._as_json, self._steps = as_json, steps and functools.cache(steps)
        self._summary = summarise(results, settings, signs)
        self._varied = varied_in(settings)
        self._has_limits = any(setting.constraints for setting in settings)
        if self._summary.best.any():
            other = "row within the limits" if self._has_limits else "row"
            caption += (
                f" Bold: better than each other {other}, by a 95% interval of the difference."
            )
        super().__init__(*self._cells(), caption)

    @property
    def results(self) -> pd.DataFrame:
        """A row for each setting, metric, seed and episode. Episode k played case k, if any."""
        return spelled_out(self._results)

    @property
    def summary(self) -> pd.DataFrame:
        """The table's numbers, with a row for each setting and metric."""
        found = self._summary[["setting", "metric", "seeds", "mean", "low", "high", "best"]]
        return spelled_out(found.assign(limits=[setting.on_limits for setting in found.setting]))

    def save(self, output: str | os.PathLike[str], *, wide: bool = False) -> Path:
        """As Markdown, CSV, LaTeX or marl-eval's JSON, by the name's ending.

        A CSV file has a row for each metric, unless it is to be `wide`.
        """
        as_csv = self._wide_csv if wide else self._long_csv
        return self._save(output, {".csv": as_csv, ".json": lambda: self._as_json(self._text)})

    def plot(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        against: str | None = None,
        cdf: str | None = None,
        **keywords: Any,
    ) -> Figure:
        """Each metric `against` a varied setting or another column, with a line for each method.

        If nothing is varied, it draws bars. `cdf` is "episodes" or "steps", over which it draws
        each metric's cumulative distribution instead. The `keywords` are those of `Look`.
        """
        path = tables.output_path(output, canvas.FORMATS)
        look = canvas.Look(self._text.given, math=self._text.math, **keywords)
        look.text.logged, summary = self._text.logged, self._summary
        if cdf:
            check_cdf(cdf, against, self.settings[0].minus)
            if not self._steps:
                raise UserError("A distribution needs episodes. Give compare() evaluate=True.")
            results = self._steps() if cdf == "steps" else self._results
            figure = draw_distributions(results, self.settings, cdf, look)
        elif along := setting_along(against, summary.setting, list(summary.metric.unique())):
            both = SHORTHANDS.get((against or along).replace("-", "_"), ())
            figure = draw_trends(summary, along, both, look)
        elif against:
            figure = draw_trade_offs(summary, against, look)
        else:
            figure = draw_bars(summary, look)
        return canvas.written(figure, path)

    def _cells(self) -> tuple[list[str], list[list[Any]]]:
        """A column that is the same in all rows is left out, but for the method and the seeds."""
        text, rows = self._text, self.settings
        columns: list[tuple[str, list[Any]]] = []
        if len({row.task for row in rows}) > 1:
            columns.append(("Task", [text(row.task) for row in rows]))
        columns.append(("Method", [text(row.method) for row in rows]))
        columns += [(text(k), [row.varied.get(k, "") for row in rows]) for k in self._varied]
        if len({row.after for row in rows if row.after}) > 1:
            columns.append(("After", [f"{row.after:,}" if row.after else "" for row in rows]))
        columns.append(("Seeds", [self._seeds(row) if row.after else "" for row in rows]))
        for metric, found in self._summary.groupby("metric", sort=False):
            means = {
                x.setting: tables.mean_cell(Estimate(x.mean, x.half), x.best)
                for x in found.itertuples()
            }
            columns.append((text(metric), [means.get(row, "") for row in rows]))
            if any(published := [row.published.get(metric) for row in rows]):
                cells = [f"{tables.number(x[0])} ({x[1]})" if x else "" for x in published]
                columns.append(("Published", cells))
        if self._has_limits:
            columns.append(("Limits", [row.on_limits for row in rows]))
        header, cells_by_column = zip(*columns, strict=True)
        return list(header), [list(row) for row in zip(*cells_by_column, strict=True)]

    def _long_csv(self) -> str:
        text, lines = self._text, []
        for row in self._summary.itertuples():
            setting = row.setting
            task = text.with_settings(setting.task, setting.options)
            names = [task, text.with_settings(*setting.line), setting.after, text(row.metric)]
            published = setting.published.get(row.metric, ("", ""))
            numbers = [row.seeds, row.mean, row.low, row.high, *published]
            lines.append([*names, *numbers, *self._described(setting).values()])
        return tables.as_csv([*LONG_CSV, *self._described(self.settings[0])], lines)

    def _wide_csv(self) -> str:
        text, metrics = self._text, self._summary.metric.unique()
        found = {(x.setting, x.metric): (x.mean, x.low, x.high) for x in self._summary.itertuples()}
        header = ["task", *self._described(self.settings[0]), "after", "seeds"]
        header += [text(metric) + end for metric in metrics for end in ("", "_low", "_high")]
        lines = [
            [text(x.task), *self._described(x).values(), x.after, self._seeds(x)]
            + [number for metric in metrics for number in found.get((x, metric), [None] * 3)]
            for x in self.settings
        ]
        return tables.as_csv(header, lines)

    def _described(self, setting: Setting) -> dict[str, Any]:
        varied = {name: setting.varied.get(name) for name in self._varied}
        limits = {"limits": setting.on_limits} if self._has_limits else {}
        return {"method": self._text(setting.method), **varied, **limits, "measured": self.caption}

    def _seeds(self, setting: Setting) -> int:
        return int(max(self._summary.seeds[self._summary.setting == setting], default=0))


def check_cdf(over: str, against: object, minus: object) -> None:
    check_known("--cdf", [over], ("episodes", "steps"))
    if against or minus:
        raise UserError("--cdf draws each row's own values. Leave out --against and --minus.")
