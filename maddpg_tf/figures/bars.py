"""Draws a comparison in which no setting is varied: a bar for each method, with its interval."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maddpg_tf.figures.canvas import Look, drawable, show_metric
from maddpg_tf.figures.panels import draw_panels, styles_of


def draw_bars(summary: pd.DataFrame, output: Path | None, look: Look) -> Figure:
    """The bars lie on their sides, which leaves room for the methods' names."""
    styles = styles_of([(x.method, {}) for x in summary.setting], summary.setting, look)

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

    return draw_panels(summary, draw, output, look)
