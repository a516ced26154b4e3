"""Which policy a finished run hands over, where it has limits or corrects a rule.

Multipliers swing, so the last policy may be over a limit that one shortly before it kept. And a
correction may turn out to be worse than none. Both are settled by playing episodes that neither
training nor the closing check uses.
"""

import dataclasses

import numpy as np

from maddpg_tf.core.keys import CORRECTION, Key
from maddpg_tf.core.protocols import Loop
from maddpg_tf.core.ranking import WORTHLESS
from maddpg_tf.core.records import Arrays, Checkpoint, Row
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.errors import warn
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.runs.checkpoints import RESERVE, is_finished
from maddpg_tf.training.constraints import with_margins
from maddpg_tf.training.scoring import OWN_SEEDS, Scorer

KEPT_AT = (0.6, 0.7, 0.8, 0.85, 0.9, 0.95)  # of a run with limits, a policy is kept in reserve
SHARE, FEWEST, MOST = 0.1, 20, 300  # episodes to play, as a share of those that were trained on
CORRECTION_SHARES = (0.7, 0.4)  # to try, where the whole correction is worse than none


class Handover:
    def __init__(self, loop: Loop, env: Env, resumed: Checkpoint) -> None:
        """`resumed` is empty for a new run."""
        self.loop, self.settings, log = loop, loop.config.settings, loop.log
        self._play = Scorer(env, log, 2 * OWN_SEEDS, True, "The choice of the policy to hand over")
        self._to_keep = [x for x in KEPT_AT if x > log.fraction and self.settings.constraints]
        self.is_due = bool(self.settings.constraints or vars(self.settings).get("base_policy"))
        self.chosen: Arrays = {}  # in the place of the loop's weights
        if is_finished(self.settings, resumed.counters):
            self.is_due = False
            self.chosen = {k: x for k, x in resumed.arrays.items() if k == CORRECTION}
        self.reserve: dict[int, Arrays] = {}  # by step
        for name, array in resumed.arrays.items():
            if name.startswith(RESERVE):
                _, step, own = name.split("/", 2)
                self.reserve.setdefault(int(step), {})[own] = array

    def state(self) -> Arrays:
        """What a checkpoint holds beside the loop's arrays, or in their place."""
        return self.chosen | {
            f"{RESERVE}{step}/{name}": array
            for step, arrays in self.reserve.items()
            for name, array in arrays.items()
        }

    def watch(self) -> None:
        """Is called as training goes on."""
        log = self.loop.log
        if self._to_keep and self._to_keep[0] <= log.fraction < 1:
            self._to_keep = [x for x in self._to_keep if x > log.fraction]
            self.reserve[log.steps] = self.loop.weights()

    def choose(self, last: Trained) -> list[str]:
        """Sets `chosen`, and returns a line on why those weights are not the last."""
        self.chosen, lines = self._best(last)
        self.is_due, self.reserve = False, {}
        return lines

    def _best(self, last: Trained) -> tuple[Arrays, list[str]]:
        ranking, steps = last.ranking, self.loop.log.steps
        count = int(np.clip(SHARE * self.loop.log.episodes, FEWEST, MOST))

        def row_of(arrays: Arrays) -> Row:
            policies = dataclasses.replace(last, arrays=arrays).policies()
            return with_margins(self._play(policies, count), ranking.constraints)

        policies, rows = self.reserve | {steps: last.arrays}, dict[int, Row]()
        for step in sorted(policies, reverse=True):  # the latest that keeps the limits will do
            rows[step] = row_of(policies[step])
            if not ranking.excess(rows[step]):
                break
        names = {step: f"its policy of step {step:,}" for step in rows}
        if step < steps and not ranking.excess(rows[step]):
            # It may be far inside, and the last is outside. Half way, the limit costs less.
            policies[0] = _halfway(policies[step], last.arrays)
            rows[0] = row_of(policies[0])
            names[0] = f"the mean of its last weights and those of step {step:,}"
        best = max(rows, key=lambda step: ranking.merit(rows[step]))
        rule = last.arrays | {CORRECTION: np.array(0.0)}
        of_rule = ranking.merit(row_of(rule)) if CORRECTION in last.arrays else WORTHLESS
        if of_rule <= ranking.merit(rows[best]):
            why = f"The run hands over {names[best]}, which did best under the limits."
            return policies[best], [why] * (best != steps)
        for share in CORRECTION_SHARES:
            if ranking.merit(row_of(arrays := rule | {CORRECTION: np.array(share)})) > of_rule:
                line = f"The run hands over {share:.0%} of its corrections, which beat the rule."
                return arrays, [f"{line} All of them did worse, or came too near a limit."]
        warn(
            f"The rule did better without the agents' corrections in {count} episodes, so the run "
            "hands over the rule itself. Train for longer, or give a smaller --residual-scale."
        )
        return rule, []


def _halfway(earlier: Arrays, later: Arrays) -> Arrays:
    """Between the networks' weights. The multipliers and the counts stay the later ones."""
    moved = (name for name, array in earlier.items() if Key.of(name) and array.dtype.kind == "f")
    return later | {name: (earlier[name] + later[name]) / 2 for name in moved}
