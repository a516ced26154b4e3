"""Draws a comparison's metrics against a varied setting or against one of them, as lines."""

import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maddpg_tf.errors import UserError, warn
from maddpg_tf.evaluation.intervals import Estimate
from maddpg_tf.figures.canvas import Look, draw_level, drawable, literally, show_metric
from maddpg_tf.figures.constraints import cross_out
from maddpg_tf.figures.groups import Setting, differing, in_order, split
from maddpg_tf.figures.labels import in_full
from maddpg_tf.figures.panels import draw_panels
from maddpg_tf.figures.styles import Method, Style

LOGARITHMIC = 20  # the ratio of the largest value to the smallest from which the axis is
BESIDE: Style = {"xytext": (4, 4), "textcoords": "offset points", "fontsize": 6}  # a point


class Line(NamedTuple):
    method: Method
    along: str  # the setting that changes from point to point
    points: list[Setting]


def draw_trends(summary: pd.DataFrame, along: str, with_it: Sequence[str], look: Look) -> Figure:
    """The settings `with_it` are meant to change along with the one on the axis."""
    lines = [line for same in _by_method(summary) for line in _lines(same, along, with_it)]
    styles = look.styles([line.method for line in lines], summary.setting)

    def draw(axes: Axes, metric: str, rows: pd.DataFrame) -> None:
        y = _estimates(rows)
        x = _lay_out(axes, {each: each.varied[along] for each in y if along in each.varied}, look)
        for method, _, line in lines:
            name, points = look.text.with_settings(*method), [each for each in line if each in y]
            if points and points[0] in x:
                _draw_line(axes, points, x, y, [metric], name, styles(*method))
            elif points:  # a rule has no learning rate
                name += literally(f" ({'; '.join(points[0].faults)})") if points[0].faults else ""
                draw_level(axes, y[points[0]], name, styles(*method, marker=""))
        axes.set_xlabel(look.text(along))
        show_metric(axes.yaxis, metric, rows.setting, look)

    return draw_panels(summary, draw, look)


def draw_trade_offs(summary: pd.DataFrame, against: str, look: Look) -> Figure:
    """A method's line runs along the last of its varied settings, whose values mark the points."""
    if summary.metric.nunique() == 1:
        raise UserError(f"Add a --column to draw against {against}.")
    lines: list[Line] = []
    means = summary.groupby("setting", sort=False)["mean"].agg(list)
    for same in _by_method(summary):
        if same[0].baseline:  # a weight in the reward changes nothing else that a rule scores
            same = [alike[0] for alike in split(same, lambda x: (x.line, means[x]))]
        lines += _lines(same, ["", *differing([setting.varied for setting in same])][-1])
    styles = look.styles([line.method for line in lines], summary.setting)
    x = _estimates(summary[summary.metric == against])

    def draw(axes: Axes, metric: str, rows: pd.DataFrame) -> None:
        y = _estimates(rows)
        for method, along, line in lines:
            if points := [setting for setting in line if setting in x and setting in y]:
                name, style = look.text.with_settings(*method), styles(*method)
                name += f", by {look.text(along)}" if along in points[0].varied else ""
                _draw_line(axes, points, x, y, [against, metric], name, style)
                for each in (point for point in points if along in point.varied):
                    value, place = literally(str(each.varied[along])), (x[each].mean, y[each].mean)
                    axes.annotate(value, place, color=style["color"], **BESIDE)
        show_metric(axes.xaxis, against, rows.setting, look)
        show_metric(axes.yaxis, metric, rows.setting, look)
        axes.margins(0.08)  # for the values

    return draw_panels(summary[summary.metric != against], draw, look)


def _draw_line(
    axes: Axes,
    points: Sequence[Setting],
    along_x: Mapping[Setting, Estimate],
    along_y: Mapping[Setting, Estimate],
    metrics: Sequence[str],
    name: str,
    style: Style,
) -> None:
    x, x_half = drawable([along_x[point] for point in points], f"{metrics[0]} of {name}")
    y, y_half = drawable([along_y[point] for point in points], f"{metrics[-1]} of {name}")
    axes.plot(x, y, gid=name, **style)
    x_bars = None if np.isnan(x_half).all() else x_half
    axes.errorbar(x, y, y_half, x_bars, fmt="none", c=style["color"], lw=0.8, capsize=2)
    cross_out(axes, points, x, y, metrics)


def _estimates(rows: pd.DataFrame) -> dict[Setting, Estimate]:
    return {row.setting: Estimate(row.mean, row.half) for row in rows.itertuples()}


def _by_method(summary: pd.DataFrame) -> list[list[Setting]]:
    return split(summary.setting.unique(), lambda setting: (setting.task, setting.method))


def _lines(of_method: Sequence[Setting], along: str, with_it: Sequence[str] = ()) -> list[Line]:
    """A method has several lines if something else was varied too."""
    lines: list[Line] = []
    for rows in split(of_method, lambda row: along in row.varied):
        at_one_place = split(rows, lambda row: row.varied.get(along))
        others = [k for same in at_one_place for k in differing([row.varied for row in same])]
        for line in split(rows, lambda row, ks=others: [row.varied.get(k) for k in ks]):  # type: ignore[misc]
            own = {name: value for name, value in line[0].varied.items() if name in others}
            line.sort(key=lambda row: in_order(row.varied.get(along)))
            lines.append(Line(method := (line[0].method, own), along, line))
            changing = differing([row.varied for row in line])
            if too := ", ".join(k for k in changing if k not in (along, *with_it)):
                warn(f"Along the line of {in_full(*method)}, these change too: {too}.")
    return lines


def _lay_out(axes: Axes, values: Mapping[Setting, Any], look: Look) -> dict[Setting, Estimate]:
    """Marks the axis with the settings' values, and returns their places on it."""
    ordered = {str(value): value for value in sorted(values.values(), key=in_order)}
    places: list[Any] = [*ordered.values()]
    if not all(isinstance(x, numbers.Real) and not isinstance(x, bool) for x in places):
        places = [*range(len(ordered))]
    elif len(places) > 2 and 0 < LOGARITHMIC * places[0] <= places[-1] and not look.xscale:
        axes.set_xscale("log")
    every = 1 + len(places) // 10
    axes.set_xticks(places[::every], [*map(literally, ordered)][::every])
    axes.set_xticks([], minor=True)
    place_of = dict(zip(ordered, places, strict=True))
    return {setting: Estimate(place_of[str(value)]) for setting, value in values.items()}
