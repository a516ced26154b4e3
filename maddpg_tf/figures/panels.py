"""What a comparison's figures share: a panel for each task and metric."""

from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from maddpg_tf.figures.canvas import Look, figure_of
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.plots import seeds
from maddpg_tf.figures.styles import Method, Styles


def draw_panels(
    table: pd.DataFrame,
    draw: Callable[[Axes, str, pd.DataFrame], None],
    output: Path | None,
    look: Look,
    note: str | None = None,
) -> Figure:
    """`draw` gets each panel's axes, its metric, and its rows of the table.

    Only a table of results needs a `note`. That of a summary says what its intervals cover.
    """
    panels = table.groupby(["task", "metric"], sort=False)
    with figure_of(len(panels), output, look, note or _note_on(table)) as figure:
        for axes, ((task, metric), rows) in zip(figure.axes, panels, strict=True):
            draw(axes, metric, rows)
            if table.task.nunique() > 1:
                axes.set_title(look.text(task))
    return figure


def styles_of(lines: Iterable[Method], settings: Iterable[Setting], look: Look) -> Styles:
    return Styles(lines, look.colours, {x.method for x in settings if not x.after})


def _note_on(summary: pd.DataFrame) -> str:
    if summary.setting.iloc[0].minus:
        return "mean difference and its 95% interval"
    counts = [row.seeds for row in summary.itertuples() if row.setting.after]
    over = [seeds(counts)] if max(counts, default=0) > 1 else []
    over += [f"{episodes:,} episodes"] if (episodes := summary.episodes.max()) > 1 else []
    return f"mean and 95% interval over {' and '.join(over)}" if over else ""
