"""--at-most and --at-least around a run: which limits it can hold, and whether it kept them."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from maddpg_tf.config.constraints import Constraint
from maddpg_tf.core.metrics import ENDINGS, is_percentile, nans_in
from maddpg_tf.core.numbers import to_digits_of
from maddpg_tf.core.records import Arrays, Row
from maddpg_tf.errors import UserError, check_known, warn
from maddpg_tf.evaluation.episodes import means
from maddpg_tf.evaluation.intervals import bounds

MARGIN = 2.0  # standard errors by which a policy must be inside a limit

BROKEN = (
    "The policy does not keep a limit. Train for longer. If its multiplier in learning.csv ends "
    "over 30, the limit may be out of reach."
)
IN_DOUBT = (
    "The policy may not keep a limit. `maddpg-tf evaluate` plays more episodes, to settle it."
)
NEVER_KEPT = (
    "No evaluation in training kept all the limits. The best checkpoint is the one that came "
    "nearest."
)


def check_constrained(names: Iterable[str], stems: Collection[str]) -> None:
    """`stems` are the numbers in `info`. A constraint needs a cost at each step."""
    known = [stem + ending for stem in stems for ending in ENDINGS]
    for name in names:
        if is_percentile(name, known):
            stem = name.rpartition("_p")[0]
            raise UserError(
                f"Training cannot hold a limit on {name}: a percentile is not a sum of costs over "
                f"steps. Limit {stem} or {stem}_max. Or put {stem}_over in info, as 1 when {stem} "
                "is past your bound and else 0, and limit that share: --at-most "
                f"{stem}_over=0.05."
            )
        check_known("metric for a limit", [name], known)


def with_margins(scores: Arrays, constraints: Sequence[Constraint], margin: float = MARGIN) -> Row:
    """The means, with each limited metric made worse by so many standard errors."""
    row = means(scores)
    for constraint in constraints:
        values = scores.get(constraint.metric, np.zeros(0))
        if len(values := values[np.isfinite(values)]) > 1:
            error = values.std(ddof=1) / math.sqrt(len(values))
            moved = row[constraint.metric] + constraint.sign * margin * error
            row[constraint.metric] = float(moved)
    return row


def about_constraint(constraint: Constraint, scores: Arrays) -> str:
    """It also warns, unless the limit is kept."""
    values = scores.get(constraint.metric, np.zeros(0))
    values = values[~np.isnan(values)]
    if nans := nans_in(means(scores), constraint.metric):
        line = f"The limit of {constraint} is not kept: info gave NaN {nans:.3g} times an episode."
        warn(f"{line} Leave the key out of info at the steps where it has no value.")
        return line
    if not len(values):
        line = f"The limit of {constraint} is unchecked: no greedy episode reported that metric."
        warn(line)
        return line
    if infinite := np.isinf(values).sum():
        line = (
            f"The limit of {constraint} is broken: that metric is infinite in {infinite} of "
            f"{len(values)} greedy episodes."
        )
        warn(f"{BROKEN} {line}")
        return line
    excess, ends = constraint.excess(values), bounds(values)
    mean, low, high = to_digits_of((ends[1] - ends[0]) / 2, values.mean(), *ends)
    is_clear = bounds(excess)[0] > 0
    outcome = "broken" if is_clear else "kept" if excess.mean() <= 0 else "missed, within the noise"
    line = (
        f"The limit of {constraint} is {outcome}: {mean} in {len(values)} greedy "
        f"episodes (95% interval {low} to {high})."
    )
    if excess.mean() > 0:
        warn(f"{BROKEN if is_clear else IN_DOUBT} {line}")
    return line
