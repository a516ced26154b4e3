"""Draws learning curves: a row of panels per task, over the released code's band."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from maddpg_tf.core.metrics import main_ones
from maddpg_tf.errors import UserError, warn
from maddpg_tf.evaluation.intervals import Estimate, estimate
from maddpg_tf.figures.canvas import Look, draw_level, drawable, figure_of, show_metric, written
from maddpg_tf.figures.curves import Curve, Line, check_columns, columns_of
from maddpg_tf.figures.groups import Setting, grouped, split
from maddpg_tf.figures.published import released_code
from maddpg_tf.figures.styles import Style, Styles

METRICS_SHOWN = 5  # of an environment's own, unless they are named
MARKS = 6  # on a line


# What a rule scores in a column, where these curves are drawn. NaN if that means nothing.
Level = Callable[[Sequence[Curve], str], Estimate]


def draw(
    curves: Sequence[Curve],
    output: Path | None,
    columns: Sequence[str] = (),
    smooth: int = 1,
    look: Look | None = None,
    levels: Mapping[str, Level] | None = None,
) -> Figure:
    """`columns` names any of the logs' columns, in the place of the returns and metrics."""
    if not (isinstance(smooth, numbers.Integral) and smooth >= 1):
        raise UserError(f"--smooth is a number of rows, 1 or more, not {smooth!r}.")
    check_columns(curves, columns)
    groups, look, levels = grouped(curves), look or Look(), levels or {}
    text = look.text
    text.logged = columns_of(curves)
    tasks = split(groups, lambda group: group.curves[0].game)
    panels = [(same, column) for same in tasks for column in columns or _usual(same)]
    methods = [group.line for group in groups]
    styles = Styles([*methods, *((name, {}) for name in levels)], look.colours, levels)
    counts = sorted({len(group.curves) for group in groups})
    notes = [f"mean and 95% interval over {seeds(counts)}"] if counts[-1] > 1 else []
    notes += [f"smoothing {smooth}"] if smooth > 1 else []
    with figure_of(len(panels), look, ", ".join(notes)) as figure:
        for axes, (same, column) in zip(figure.axes, panels, strict=True):
            for group in same:
                name, style = text.with_settings(*group.line), styles(*group.line)
                _draw_seeds(axes, group, column, smooth, name, style, methods.index(group.line))
                if not columns:
                    _draw_evaluations(axes, group, column, style)
            having = [curve for group in same for curve in group.curves if curve.log_of(column)]
            for name, level in levels.items():
                if having and not np.isnan((found := level(having, column)).mean):
                    draw_level(axes, found, text(name), styles(name, {}, marker="", lw=1))
                elif having:
                    warn(f"Rules and random play have no {column}, so no line is drawn for them.")
            first = same[0].curves[0]
            _draw_released_code(axes, first.scenario, column)
            show_metric(axes.yaxis, column, same, look)
            title = text.with_settings(first.task, first.options)
            if len(tasks) > 1 or not columns:  # a paper's figure has a caption instead
                axes.set_title(title)
            axes.set_xlabel(text("episodes" if first.unit == "episode" else "steps"))
            if axes.get_xscale() == "linear":
                axes.set_xlim(left=0)
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        text.check_used()
    return written(figure, output)


def seeds(counts: Sequence[int]) -> str:
    low, high = min(counts), max(counts)
    return f"{high} seeds" if low == high else f"{low} to {high} seeds"


def _usual(groups: Sequence[Setting]) -> list[str]:
    """The returns, then any metrics."""
    names = []
    for curve in (curve for group in groups for curve in group.curves):
        log = curve.logs.get("metrics", {})
        metrics = [name for name in main_ones(log) if name not in ("episode", "steps")]
        metrics.sort(key=lambda name: (log[name] == log[name][0]).all())  # constants come last
        names += curve.headline + metrics[:METRICS_SHOWN]
    return list(dict.fromkeys(names))


def _draw_seeds(
    axes: Axes, group: Setting, column: str, smooth: int, name: str, style: Style, k: int
) -> None:
    lines = [smoothed(line, smooth) for curve in group.curves if (line := curve.line(column))]
    if not lines:
        return
    x, mean, half = mean_and_half_width(lines, f"{column} of {name}")
    every = max(1, len(x) // MARKS)
    # The legend goes by gid, as Matplotlib hides a label that begins with an underscore.
    axes.plot(x, mean, gid=name, markevery=(2 * k % every, every), **style)
    axes.fill_between(x, mean - half, mean + half, alpha=0.18, lw=0, color=style["color"])


def _draw_evaluations(axes: Axes, group: Setting, column: str, style: Style) -> None:
    lines = [line for curve in group.curves if (line := curve.line(f"evaluation/{column}"))]
    if lines:
        x, mean, _ = mean_and_half_width(lines, f"evaluation/{column} of {group.method}")
        axes.plot(x, mean, **Style(style, linestyle="", markerfacecolor="white"))
        method = group.curves[0].method
        actions = "greedy" if method.get("eval_greedy") else "sampled"
        apart = " on the validation set" * bool(
            method.get("eval_cases") or method.get("eval_options")
        )
        axes.plot(
            [], [], "o", color="0.35", mfc="white", gid=f"evaluated{apart}, {actions} actions"
        )


def _draw_released_code(axes: Axes, scenario: str | None, column: str) -> None:
    if band := released_code(scenario, column):
        shown = band.episode <= max(axes.dataLim.x1, 2000)
        x, mean, deviation = (values[shown] for values in band)
        axes.plot(x, mean, color="0.45", lw=0.7, zorder=1, gid="released code (mean ± sd)")
        axes.fill_between(x, mean - deviation, mean + deviation, color="0.88", lw=0, zorder=0.9)


def smoothed(line: Line, rows: int) -> Line:
    """Each row's mean with those before it, `rows` in all or as many as there are."""
    x, y = line
    return x, np.array([y[max(0, k + 1 - rows) : k + 1].mean() for k in range(len(y))])


def mean_and_half_width(
    lines: Sequence[Line], name: str = "a line"
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At every x that any line has, over the lines that reach it. One line has no interval."""
    xs = np.unique(np.concatenate([x for x, _ in lines]))
    ys = np.array([np.interp(xs, x, y, np.nan, np.nan) for x, y in lines])
    return xs, *drawable([estimate(column) for column in ys.T], name)
