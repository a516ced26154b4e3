"""Draws learning curves: a row of panels per task, over the released code's band."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from maddpg_tf.analysis.curves import Curve, grouped
from maddpg_tf.analysis.published import released_code
from maddpg_tf.errors import UserError, check_known
from maddpg_tf.runs.files import replacing

FORMATS = (".png", ".svg", ".pdf")
MAX_PANELS = 60
LEGEND_WIDTH = 55  # letters
METRICS_SHOWN = 5  # of an environment's own, unless they are named
WHOSE = {"total": "all agents together", "adversary": "one adversary", "good": "one good agent"}
CJK = {"Hiragino Sans GB", "Malgun Gothic", "Microsoft YaHei", "Noto Sans CJK JP"}  # if installed


class Panel(NamedTuple):
    curves: list[Curve]  # of one task
    column: str


def draw(curves: Sequence[Curve], output: Path | None, columns: Sequence[str] = ()) -> Figure:
    """`columns` names any of the logs' columns, in the place of the returns and metrics."""
    if output and output.suffix.lower() not in FORMATS:
        raise UserError(f"Cannot draw {output}: its name must end in {', '.join(FORMATS)}.")
    panels = _panels(curves, columns)
    if len(panels) > MAX_PANELS:
        raise UserError(f"That would be {len(panels)} panels; the limit is {MAX_PANELS}.")
    width = 2 if len(panels) % 2 == 0 and len(panels) != 6 else min(3, len(panels))
    height = math.ceil(len(panels) / width)
    labels = list(dict.fromkeys(label for panel in panels for label in grouped(panel.curves)))
    # Names are the user's text: a $ in one is not mathematics, and its letters may be any.
    fonts = [*matplotlib.rcParams["font.family"], *sorted(CJK & {*fontManager.get_font_names()})]
    style: Any = {"text.parse_math": False, "text.usetex": False, "font.family": fonts}
    with matplotlib.rc_context(style):
        figure = Figure((1 + 5 * width, 3.8 * height), dpi=110, layout="constrained")
        for k, panel in enumerate(panels):
            _draw_panel(figure.add_subplot(height, width, k + 1), panel, labels)
        if output:
            with replacing(output) as file:
                figure.savefig(file, format=output.suffix[1:].lower())
    return figure


def _panels(curves: Sequence[Curve], columns: Sequence[str]) -> list[Panel]:
    known = dict.fromkeys(name for curve in curves for log in curve.logs.values() for name in log)
    check_known("column", columns, known)
    tasks: dict[tuple, list[Curve]] = {}
    for curve in curves:
        tasks.setdefault((curve.task, curve.unit, curve.scenario), []).append(curve)
    return [
        Panel(same, column)
        for same in tasks.values()
        for column in columns or dict.fromkeys(name for each in same for name in _usual(each))
    ]


def _usual(curve: Curve) -> list[str]:
    """The returns, then any metrics."""
    metrics = [name for name in curve.logs.get("metrics", ()) if name not in ("episode", "steps")]
    if len(metrics) > METRICS_SHOWN:
        metrics = [name for name in metrics if not name.endswith("_final")][:METRICS_SHOWN]
    return curve.headline + metrics


def _draw_panel(axes: Axes, panel: Panel, labels: list[str]) -> None:
    (task, unit, scenario, *_), column = panel.curves[0], panel.column
    for label, seeds in grouped(panel.curves).items():
        colour = f"C{labels.index(label) % 10}"
        named = set()
        for log in ("rewards", "metrics", "learning", "evaluation"):
            lines = [
                (columns[unit], columns[column])
                for curve in seeds
                if column in (columns := curve.logs.get(log, {}))
            ]
            if not lines:
                continue
            x, mean, deviation = mean_and_deviation(lines)
            name = label + f" ({len(lines)} runs, mean ± sd)" * (len(lines) > 1)
            entry = None if log == "evaluation" and name in named else name
            named.add(name)
            dashes, marker = "--" if log == "evaluation" else "-", "o" if len(x) < 10 else ""
            axes.plot(x, mean, dashes + marker, label=entry, color=colour, markersize=4)
            axes.fill_between(x, mean - deviation, mean + deviation, alpha=0.2, lw=0, color=colour)
    if any(column in curve.logs.get("evaluation", ()) for curve in panel.curves):
        axes.plot([], [], "--o", color="0.35", markersize=4, label="evaluated")
    if band := released_code(scenario, column):
        shown = band.episode <= max(axes.dataLim.x1, 2000)
        x, mean, deviation = (values[shown] for values in band)
        axes.plot(x, mean, color="0.35", lw=1, zorder=1, label="released code (mean ± sd)")
        axes.fill_between(x, mean - deviation, mean + deviation, color="0.85", lw=0, zorder=0)
    axes.set(title=task, xlabel="episodes" if unit == "episode" else "steps", ylabel=_named(column))
    axes.set_xlim(left=0)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.grid(alpha=0.3)
    if axes.lines:
        handles, names = axes.get_legend_handles_labels()
        names = [textwrap.fill(name, LEGEND_WIDTH) for name in names]
        axes.legend(handles, names, fontsize="small").set_in_layout(False)


def mean_and_deviation(
    lines: Sequence[tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At every x that any line has, over the lines that reach it."""
    lines = [(x[known], y[known]) for x, y in lines if (known := np.isfinite(y)).any()]
    if not lines:
        return np.zeros(0), np.zeros(0), np.zeros(0)
    xs = np.unique(np.concatenate([x for x, _ in lines]))
    ys = np.ma.masked_invalid([np.interp(xs, x, y, np.nan, np.nan) for x, y in lines])
    return xs, ys.mean(0).filled(np.nan), ys.std(0, ddof=1).filled(0)


def _named(column: str) -> str:
    what, _, whose = column.rpartition("_")
    if whose in WHOSE and what in ("return", "step_reward"):
        return f"{'return' if what == 'return' else 'reward per step'} of {WHOSE[whose]}"
    return column
