"""A panel for each task and metric of a comparison, with bars or with distributions."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maddpg_tf.figures.canvas import Look, drawable, figure_of, show_metric
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.labels import PROBABILITY
from maddpg_tf.figures.plots import seeds


def draw_panels(
    table: pd.DataFrame,
    draw: Callable[[Axes, str, pd.DataFrame], None],
    look: Look,
    note: str | None = None,
) -> Figure:
    """`draw` gets each panel's axes, its metric, and its rows of the table.

    Only a table of results needs a `note`. That of a summary says what its intervals cover.
    """
    panels = table.groupby(["task", "metric"], sort=False)
    with figure_of(len(panels), look, note or _note_on(table)) as figure:
        for axes, ((task, metric), rows) in zip(figure.axes, panels, strict=True):
            draw(axes, metric, rows)
            if table.task.nunique() > 1:
                axes.set_title(look.text(task))
    return figure


def draw_bars(summary: pd.DataFrame, look: Look) -> Figure:
    """A bar for each method. They lie on their sides, which leaves room for the names."""
    styles = look.styles([(x.method, {}) for x in summary.setting], summary.setting)

    def draw(axes: Axes, metric: str, rows: pd.DataFrame) -> None:
        mean, half = drawable(rows[["mean", "half"]], metric)
        places, fills = range(len(rows)), [styles(x.method, {})["color"] for x in rows.setting]
        bars = axes.barh(places, np.nan_to_num(mean), 0.6, color=fills)
        for bar, setting in zip(bars, rows.setting, strict=True):
            if setting.mark:
                bar.set(hatch="////", edgecolor="white")
        axes.bar_label(bars, ["" if np.isfinite(x) else f" {x}" for x in rows["mean"]])
        axes.errorbar(mean, places, xerr=half, fmt="none", c="0.15", lw=0.8, capsize=2)
        axes.axvline(0, color="0.15", lw=0.6)
        show_metric(axes.xaxis, metric, rows.setting, look)
        axes.set_yticks(places, [f"{look.text(x.method)}\n{x.mark}".strip() for x in rows.setting])
        axes.yaxis.set_inverted(True)
        axes.grid(False, axis="y")

    return draw_panels(summary, draw, look)


def draw_distributions(
    results: pd.DataFrame, settings: Sequence[Setting], over: str, look: Look
) -> Figure:
    """A cumulative one for each setting, `over` the "episodes" or "steps" of all its seeds."""
    lines = {setting: (setting.method, setting.varied) for setting in settings}
    styles, text = look.styles(lines.values(), settings), look.text

    def draw(axes: Axes, metric: str, rows: pd.DataFrame) -> None:
        for k, (setting, own) in enumerate(rows.groupby("setting", sort=False)):
            name, style = text.with_settings(*lines[setting]), styles(*lines[setting])
            axes.ecdf(own.value, gid=name, markevery=(0.05 + 0.04 * k, 0.25), **style)
        show_metric(axes.xaxis, metric, rows.setting.unique(), look, over == "steps")
        axes.set_ylabel(text(PROBABILITY))

    table = results.dropna(subset="value")
    table = table.assign(task=table.setting.map({setting: setting.task for setting in settings}))
    return draw_panels(table, draw, look, f"over the {over} of all seeds")


def _note_on(summary: pd.DataFrame) -> str:
    if summary.setting.iloc[0].minus:
        return "mean difference and its 95% interval"
    counts = [row.seeds for row in summary.itertuples() if row.setting.after]
    over = [seeds(counts)] if max(counts, default=0) > 1 else []
    over += [f"{episodes:,} episodes"] if (episodes := summary.episodes.max()) > 1 else []
    return f"mean and 95% interval over {' and '.join(over)}" if over else ""
