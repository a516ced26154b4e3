"""Draws one episode step by step: any observation, action, reward or number in info."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import UserError, check_known, unknown
from maddpg_tf.evaluation.recording import flat_columns
from maddpg_tf.figures.canvas import Look, figure_of, show_metric
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.labels import Labels
from maddpg_tf.figures.styles import Style, line_style


class Trace(NamedTuple):
    setting: Setting
    recording: Arrays  # of one episode


class Panel(NamedTuple):
    column: str
    agent: str  # empty if it is of all agents
    lines: list[tuple[str, Style, np.ndarray]]  # each with its name in the legend


def draw_traces(
    traces: Sequence[Trace], columns: Sequence[str], agents: Sequence[str], look: Look
) -> Figure:
    settings = [trace.setting for trace in traces]
    methods = [(setting.method, setting.varied) for setting in settings]
    styles, text = look.styles(methods, settings), look.text
    looks = [(text.with_settings(*method), styles(*method)) for method in methods]
    known = dict.fromkeys(name for trace in traces for name in flat_columns(trace.recording))
    check_known("agent", agents, traces[0].recording["agents"].tolist())
    panels: list[Panel] = []
    for column in columns or [name for name in known if name.startswith(("action_", "reward"))]:
        if (name := column if column in known else f"info_{column}") not in known:
            raise unknown("column", column, [each.removeprefix("info_") for each in known])
        if not any(found := [_by_agent(trace.recording, name, agents) for trace in traces]):
            raise UserError(f"There is no {column} of {', '.join(agents)} in this episode.")
        panels += _panels(column, found, looks, text)
    with figure_of(len(panels), look, "") as figure:
        for axes, (column, agent, lines) in zip(figure.axes, panels, strict=True):
            for name, style, values in lines:
                _draw(axes, name, style, values, column.startswith(("action_", "observation_")))
            show_metric(axes.yaxis, column.removeprefix("info_"), settings, look, is_by_step=True)
            axes.set(xlabel=text("step"), ylabel=text(column), title=agent and text(agent))
            if axes.get_xscale() == "linear":
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.margins(x=0)
        text.check_used()
    return figure


def _draw(axes: Axes, name: str, style: Style, values: np.ndarray, holds: bool) -> None:
    """An action or an observation `holds` until the agent's next turn. Anything else has gaps."""
    steps = np.flatnonzero(~np.isnan(values))
    steps = steps if holds else np.arange(steps[0], steps[-1] + 1)
    x, y = np.append(steps, steps[-1] + 1), np.append(values[steps], values[steps[-1]])
    axes.plot(x, y, drawstyle="steps-post", gid=name, **Style(style, marker=""))
    for infinite, edge, marker in ((np.inf, 1, "^"), (-np.inf, 0, "v")):
        if len(middles := np.flatnonzero(values == infinite) + 0.5):
            axes.update_datalim([(x[0], 0), (x[-1], 0)], updatey=False)
            at_the_edge: Any = {"transform": axes.get_xaxis_transform(), "clip_on": False}
            heights = np.full(len(middles), edge)
            axes.scatter(middles, heights, marker=marker, color=style["color"], **at_the_edge)


def _by_agent(recording: Arrays, column: str, agents: Sequence[str]) -> Arrays:
    """Of the agents that were asked for, and that have any values."""
    if (values := flat_columns(recording).get(column)) is None:
        return {}
    found = dict(zip(recording["agents"].tolist(), values[0].T, strict=True))
    return {k: x for k, x in found.items() if k in (agents or found) and not np.isnan(x).all()}


def _panels(
    column: str, found: Sequence[Arrays], looks: Sequence[tuple[str, Style]], text: Labels
) -> Iterator[Panel]:
    """A panel has a line for each method. A method that plays alone has one for each agent."""
    is_shared = all(_are_alike(list(each.values())) for each in found)
    agents = list(dict.fromkeys(agent for each in found for agent in each))
    if len(found) == 1 and not is_shared:
        yield Panel(
            column, "", [(text(x), line_style(k), found[0][x]) for k, x in enumerate(agents)]
        )
        return
    for agent in agents[:1] if is_shared else agents:
        lines = [(*look, x[agent]) for look, x in zip(looks, found, strict=True) if agent in x]
        if len(lines) == len(found) and _are_alike([line[2] for line in lines]):  # as a price is
            lines = [("the same for all" * (len(found) > 1), {"color": "0.4"}, lines[0][2])]
        yield Panel(column, "" if is_shared else agent, lines)


def _are_alike(series: Sequence[np.ndarray]) -> bool:
    return all(np.array_equal(each, series[0], equal_nan=True) for each in series)
