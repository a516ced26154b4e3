"""Draws the cumulative distribution of each metric, with a line for each row of a comparison."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maddpg_tf.figures.canvas import Look, show_metric
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.labels import PROBABILITY
from maddpg_tf.figures.panels import draw_panels, styles_of


def draw_distributions(
    results: pd.DataFrame, settings: Sequence[Setting], over: str, output: Path | None, look: Look
) -> Figure:
    """`over` says whether the results are of "episodes" or of "steps". All seeds count together."""
    lines = {setting: (setting.method, setting.varied) for setting in settings}
    styles, text = styles_of(lines.values(), settings, look), look.text

    def draw(axes: Axes, metric: str, rows: pd.DataFrame) -> None:
        for k, (setting, own) in enumerate(rows.groupby("setting", sort=False)):
            name, style = text.with_settings(*lines[setting]), styles(*lines[setting])
            axes.ecdf(own.value, gid=name, markevery=(0.05 + 0.04 * k, 0.25), **style)
        show_metric(axes.xaxis, metric, rows.setting.unique(), look, over == "steps")
        axes.set_ylabel(text(PROBABILITY))

    table = results.dropna(subset="value")
    table = table.assign(task=table.setting.map({setting: setting.task for setting in settings}))
    return draw_panels(table, draw, output, look, f"over the {over} of all seeds")
