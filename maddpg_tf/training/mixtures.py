"""The mixture of some policies that earns the most within the limits.

Multipliers swing, so a run's late policies lie on both sides of a limit, and the best policy lies
between them. The return and the costs of a mixture are the weighted means of its policies', so a
linear programme finds the best shares (as in Le et al. 2019, arXiv 1903.08738). The policies are
near each other, so the weighted mean of their weights does about what their mixture would.
"""

from collections.abc import Sequence

import numpy as np
import scipy  # which loads scipy.optimize only when it is used

from maddpg_tf.core.keys import Key
from maddpg_tf.core.metrics import excess_in
from maddpg_tf.core.ranking import Ranking
from maddpg_tf.core.records import Arrays
from maddpg_tf.training.constraints import MARGIN, with_margins

AIM = MARGIN + 0.5  # standard errors inside each limit
ALLOWANCE = 0.05  # of the range of the policies' costs, since a mean of weights is no exact mixture


def best_shares(scores: Sequence[Arrays], ranking: Ranking, least: float = 0.0) -> np.ndarray:
    """For each policy's scores. All are 0 if no mixture is within the limits.

    If a share may be negative, down to `least`, the mixture may lie beyond the policies.
    """
    rows = [with_margins(each, ranking.constraints, AIM) for each in scores]
    value = np.array([ranking.merit(row)[1] for row in rows])
    excess = np.array([[excess_in(row, x) for row in rows] for x in ranking.constraints])
    shares, known = np.zeros(len(rows)), np.isfinite(value) & np.isfinite(excess).all(0)
    if not known.any():
        return shares
    # The solver's tolerances are absolute, so it is given numbers without units.
    value, excess = value[known] - value[known].max(), excess[:, known]
    excess += ALLOWANCE * np.ptp(excess, axis=1, keepdims=True)
    best = scipy.optimize.linprog(
        -_scaled(value),
        A_ub=[_scaled(each) for each in excess],
        b_ub=np.zeros(len(excess)),
        A_eq=np.ones((1, len(value))),
        b_eq=[1],
        bounds=(least, None),
    )
    shares[known] = best.x if best.success else 0
    return shares


def mean_weights(policies: Sequence[Arrays], shares: np.ndarray) -> Arrays:
    """Of the networks' layers. All else, such as Adam's moments, stays the first policy's."""
    first = policies[0]
    mixed = dict(first)
    for name, array in first.items():
        if (key := Key.of(name)) and key.place is not None and key.use != "optimiser":
            moves = [each[name] - array for each in policies]
            mixed[name] = np.asarray(array + np.tensordot(shares, moves, 1), array.dtype)
    return mixed


def _scaled(values: np.ndarray) -> np.ndarray:
    return values / (np.abs(values).max() or 1)
