"""Draws a comparison's metrics against a varied setting, with a line for each method."""

import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maddpg_tf.analysis.curves import OPTION
from maddpg_tf.analysis.figures import figure_of, line_style
from maddpg_tf.analysis.groups import differing, in_order, split
from maddpg_tf.analysis.intervals import half_widths
from maddpg_tf.analysis.labels import Labels
from maddpg_tf.analysis.plots import seeds
from maddpg_tf.config.resolving import SHORTHANDS
from maddpg_tf.errors import UserError, unknown, warn
from maddpg_tf.studies.tables import Result

LOGARITHMIC = 20  # the ratio of the largest value to the smallest from which the axis is


def draw_trends(
    rows: Sequence[Result],
    against: str | None,
    output: Path | None,
    size: Sequence[float] | None,
    text: Labels,
) -> Figure:
    setting = _setting(rows, against)
    tasks = split(rows, lambda row: row.task)
    metrics = dict.fromkeys(name for row in rows for name in row.values)
    panels = [(same, k) for same in tasks for k in metrics if any(k in row.values for row in same)]
    lines = {same[0].task: _lines(same, setting, against, text) for same in tasks}
    names = list(dict.fromkeys(name for each in lines.values() for name in each))
    counts = [len(values) for row in rows if row.after for values in row.values.values()]
    note = f"mean and 95% interval over {seeds(counts)}" if max(counts) > 1 else ""
    with figure_of(len(panels), output, size, note) as figure:
        for axes, (same, metric) in zip(figure.axes, panels, strict=True):
            places = _lay_out(axes, [row.varied[setting] for row in same if setting in row.varied])
            for name, line in lines[same[0].task].items():
                style = line_style(names.index(name))
                points = [row for row in line if metric in row.values]
                if points and setting not in points[0].varied:  # a rule has no learning rate
                    level = points[0].values[metric].mean()
                    axes.axhline(level, gid=name, **line_style(names.index(name), marker=""))
                elif points:
                    x = [places[str(row.varied[setting])] for row in points]
                    mean = [row.values[metric].mean() for row in points]
                    half = [half_widths(row.values[metric][:, None])[0] for row in points]
                    axes.plot(x, mean, gid=name, **style)
                    axes.errorbar(x, mean, half, fmt="none", c=style["color"], lw=0.8, capsize=2)
            axes.set(xlabel=text(setting), ylabel=text.axis(metric))
            if len(tasks) > 1:
                axes.set_title(text(same[0].task))
    return figure


def _setting(rows: Sequence[Result], against: str | None) -> str:
    varied = list(dict.fromkeys(name for row in rows for name in row.varied))
    if against is None:
        if len(varied) != 1:
            raise UserError(
                f"Say with --against which setting goes along the axis: {', '.join(varied)}."
                if varied
                else "These runs vary no setting to draw against. `plot` draws their curves."
            )
        return varied[0]
    name = against.replace("-", "_")
    for spelling in (name, OPTION + name, *SHORTHANDS.get(name, ())):
        if spelling in varied:
            return spelling
    raise unknown("varied setting", against, varied)


def _lines(
    rows: Sequence[Result], setting: str, against: str | None, text: Labels
) -> dict[str, list[Result]]:
    """A method has several lines if something else was varied too."""
    lines = {}
    for of_method in split(rows, lambda row: (row.method, setting in row.varied)):
        at_one_place = split(of_method, lambda row: row.varied.get(setting))
        others = [k for same in at_one_place for k in differing([row.varied for row in same])]
        for line in split(of_method, lambda row, ks=others: [row.varied.get(k) for k in ks]):  # type: ignore[misc]
            own = {name: value for name, value in line[0].varied.items() if name in others}
            name = text.with_settings(line[0].method, own)
            lines[name] = sorted(line, key=lambda row: in_order(row.varied.get(setting)))
            meant = {setting, *SHORTHANDS.get(against or "", ())}
            if along := [k for k in differing([row.varied for row in line]) if k not in meant]:
                warn(f"Along the line of {name}, these change too: {', '.join(along)}.")
    return lines


def _lay_out(axes: Axes, values: Sequence[Any]) -> dict[str, float]:
    """Marks the axis, and returns each value's place on it."""
    ordered = {str(value): value for value in sorted(values, key=in_order)}
    places = np.arange(len(ordered), dtype=float)
    if values and all(isinstance(x, numbers.Real) and not isinstance(x, bool) for x in values):
        places = np.array(list(ordered.values()), float)
        if len(places) > 2 and 0 < LOGARITHMIC * places[0] <= places[-1]:
            axes.set_xscale("log")
            axes.minorticks_off()
    every = 1 + len(places) // 10
    axes.set_xticks(places[::every], list(ordered)[::every])
    return dict(zip(ordered, places.tolist(), strict=True))
