"""Constraints in tables and figures: which rows break one, and where its limit lies on an axis."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from maddpg_tf.config.constraints import Constraint
from maddpg_tf.core.metrics import ENDINGS, excess_in, with_empty_sums
from maddpg_tf.core.records import Arrays
from maddpg_tf.evaluation.intervals import estimate
from maddpg_tf.figures.groups import Setting, split
from maddpg_tf.figures.labels import Labels
from maddpg_tf.figures.styles import Style

LIMITS = {1: "upper limit", -1: "lower limit"}
STYLE: Style = {"color": "0.35", "linestyle": (0, (7, 2)), "linewidth": 0.7, "zorder": 1.5}
CROSS: Style = {"ls": "", "marker": "x", "ms": 8, "color": "black"}


def constrained_metrics(settings: Iterable[Setting]) -> list[str]:
    return [constraint.metric for setting in settings for constraint in setting.constraints]


def mark_violations(settings: Iterable[Setting], scores_of: Callable[[Setting], Arrays]) -> None:
    """Each setting is held to its own constraints, and to those of the others in its game.

    Of several on one metric, its own counts, or else the tightest. A return that is bought by
    breaking one is no merit.
    """
    for same in split(settings, lambda setting: (setting.task, setting.options)):
        of_all = (constraint for setting in same for constraint in setting.constraints)
        loosest_first = sorted(of_all, key=lambda x: -x.sign * x.value)
        for setting in same if loosest_first else ():
            held = {x.column: x for x in (*loosest_first, *setting.constraints)}
            setting.constraints = sorted(held.values())
            setting.faults = [*_faults(scores_of(setting), setting.constraints)]


def _faults(scores: Arrays, constraints: Sequence[Constraint]) -> Iterator[str]:
    scores = scores and with_empty_sums(scores, [constraint.metric for constraint in constraints])
    means = {name: estimate(values).mean for name, values in scores.items()}
    for constraint in constraints:
        if (excess := excess_in(means, constraint)) > 0:
            yield f"breaks {constraint}"
        elif math.isnan(excess) or np.isnan(scores[constraint.metric]).all(1).any():  # in any seed
            yield f"{constraint.metric} is unknown"


def draw_limits(
    axis: Axis, metric: str, settings: Iterable[Setting], text: Labels, is_by_step: bool
) -> None:
    """A step's value has the units of all its metrics but the sum. A difference has no limit."""
    line = axis.axes.axvline if axis is axis.axes.xaxis else axis.axes.axhline
    constraints = {each for x in settings if not x.minus for each in x.constraints}
    endings = [ending for ending in ENDINGS if ending != "_sum"] if is_by_step else [""]
    for constraint, ending in itertools.product(sorted(constraints), endings):
        if constraint.metric == metric.removeprefix("evaluation/") + ending:
            name = LIMITS[constraint.sign]
            usual = f"{name} on the {ENDINGS[ending]}" if is_by_step else name
            line(constraint.value, gid=text(name, usual), **STYLE)


def cross_out(
    axes: Axes, points: Sequence[Setting], x: np.ndarray, y: np.ndarray, metrics: Sequence[str]
) -> None:
    """Those of a line's points that break a constraint. `metrics` are what its axes show."""
    # In a trade-off, the limits on its two metrics are lines that say more than a cross would.
    is_plain = len(metrics) > 1 and {*constrained_metrics(points[:1])} <= {*metrics}
    if not is_plain and (marked := [k for k, point in enumerate(points) if point.mark]):
        axes.plot(x[marked], y[marked], gid=points[marked[0]].mark, **CROSS)
