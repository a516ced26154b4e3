"""Draws one episode step by step: any observation, action, reward or number in info."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maddpg_tf.analysis.figures import figure_of
from maddpg_tf.analysis.labels import Labels
from maddpg_tf.analysis.recording import flat_columns
from maddpg_tf.analysis.styles import Method, Styles, line_style
from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import check_known, unknown


class Trace(NamedTuple):
    method: Method
    recording: Arrays  # of one episode


def draw_traces(
    traces: Sequence[Trace],
    columns: Sequence[str],
    agents: Sequence[str],
    output: Path | None,
    size: Sequence[float] | None,
    text: Labels,
    colours: Mapping[str, str] | None,
) -> Figure:
    """A panel has a line for each method. A method that plays alone has one for each agent."""
    styles, series = Styles([trace.method for trace in traces], colours), []
    for _, recording in traces:
        names = recording["agents"].tolist()
        check_known("agent", agents, names)
        by_agent = {
            k: dict(zip(names, x[0].T, strict=True)) for k, x in flat_columns(recording).items()
        }
        series.append(by_agent)
    known = dict.fromkeys(name for each in series for name in each)
    usual = [name for name in known if name.startswith("action_")] + ["reward"]
    panels: list[tuple[str, str | None, list[tuple[str, dict, np.ndarray]]]] = []
    for column in columns or usual:
        if (name := column if column in known else f"info_{column}") not in known:
            raise unknown("column", column, [k.removeprefix("info_") for k in known])
        found = [_by_agent(each.get(name, {}), agents) for each in series]
        is_shared = all(_is_shared(each) for each in found)
        if len(traces) == 1 and not is_shared:
            own = found[0].items()
            lines = [(text(k), line_style(names.index(k)), values) for k, values in own]
            panels.append((column, None, lines))
            continue
        whose = list(dict.fromkeys(agent for each in found for agent in each))
        for agent in whose[:1] if is_shared else whose:
            lines = [
                (text.with_settings(*method), styles(*method), each[agent])
                for (method, _), each in zip(traces, found, strict=True)
                if agent in each
            ]
            if len(traces) == 1:  # the colours are the agents' there
                lines = [("", {"color": "0.25"}, lines[0][2])]
            panels.append((column, None if is_shared else agent, lines))
    if not panels:
        raise unknown("column of these agents", ", ".join(columns), [])
    with figure_of(len(panels), output, size, "") as figure:
        for axes, (column, title, lines) in zip(figure.axes, panels, strict=True):
            for name, style, values in lines:
                steps = np.flatnonzero(np.isfinite(values))
                x, y = np.append(steps, steps[-1] + 1), np.append(values[steps], values[steps[-1]])
                axes.plot(x, y, drawstyle="steps-post", gid=name, **style | {"marker": ""})
            axes.set(xlabel=text("step"), ylabel=text(column), title=text(title) if title else "")
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.margins(x=0)
        text.check_all_used()
    return figure


def _by_agent(values: Arrays, agents: Sequence[str]) -> Arrays:
    """Of the agents that were asked for, and that have any."""
    return {k: x for k, x in values.items() if k in (agents or values) and np.isfinite(x).any()}


def _is_shared(values: Arrays) -> bool:
    each = list(values.values())
    return all(np.array_equal(x, each[0], equal_nan=True) for x in each)
