"""Which policy a finished run hands over, where it has limits or corrects a rule.

Multipliers swing, so the last policy may be over a limit, or further inside it than it needs to be.
And a correction may turn out to be worse than none. Both are settled by playing episodes that
neither training nor the closing check uses.
"""

import dataclasses
from typing import NamedTuple, cast

import numpy as np

from maddpg_tf.core.keys import CORRECTION
from maddpg_tf.core.protocols import Loop
from maddpg_tf.core.ranking import Merit
from maddpg_tf.core.records import Arrays, Checkpoint
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.errors import warn
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.learners.loop import TeamLoop
from maddpg_tf.runs.checkpoints import RESERVE, is_finished
from maddpg_tf.training.constraints import with_margins
from maddpg_tf.training.mixtures import best_shares, mean_weights
from maddpg_tf.training.scoring import OWN_SEEDS, Scorer

KEPT_AT = (0.6, 0.7, 0.8, 0.85, 0.9, 0.95)  # of a run with limits, a policy is kept in reserve
SHARE, FEWEST, MOST = 0.1, 20, 300  # episodes to play, as a share of those that were trained on
CORRECTION_SHARES = (0.7, 0.4)  # to try, where the whole correction is worse than none
MEANS = 3  # of weights to try, until one keeps the limits
LEAST_SHARE = -0.1  # of a policy in a mean, where none keeps the limits


class Candidate(NamedTuple):
    name: str
    arrays: Arrays
    scores: Arrays
    merit: Merit  # with a margin inside the limits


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
        candidates = [self._played(last, last.arrays)]
        is_kept = last.ranking.keeps(candidates[0].merit)
        constraints = cast(TeamLoop, self.loop).constraints
        if constraints and (not is_kept or constraints.values.any()):  # a multiplier is above 0
            self._approach_limits(last, candidates)
        best = max(candidates, key=lambda each: each.merit)
        if CORRECTION in last.arrays:
            rule = self._played(last, last.arrays | {CORRECTION: np.array(0.0)})
            if rule.merit > best.merit:
                return self._nearer_the_rule(last, rule)
        why = f"The run hands over {best.name}, which did best under the limits."
        return best.arrays, [why] * (best is not candidates[0])

    def _approach_limits(self, last: Trained, candidates: list[Candidate]) -> None:
        """Adds earlier policies until some lie on both sides of a limit, and then their mean."""
        earlier, means = sorted(self.reserve), 0
        while means < MEANS:
            has_hope = earlier or any(last.ranking.keeps(each.merit) for each in candidates)
            least = 0.0 if has_hope else LEAST_SHARE
            shares = best_shares([each.scores for each in candidates], last.ranking, least)
            if np.count_nonzero(shares) > 1:
                arrays = mean_weights([each.arrays for each in candidates], shares)
                candidates.append(
                    self._played(last, arrays, "a mean of its late policies' weights")
                )
                means += 1
                if last.ranking.keeps(candidates[-1].merit):
                    break
            elif earlier:
                step = earlier.pop()
                name = f"its policy of step {step:,}"
                candidates.append(self._played(last, self.reserve[step], name))
            else:
                break

    def _nearer_the_rule(self, last: Trained, rule: Candidate) -> tuple[Arrays, list[str]]:
        for share in CORRECTION_SHARES:
            nearer = self._played(last, last.arrays | {CORRECTION: np.array(share)})
            if nearer.merit > rule.merit:
                line = f"The run hands over {share:.0%} of its corrections, which beat the rule."
                return nearer.arrays, [f"{line} All of them did worse, or came too near a limit."]
        warn(
            f"The rule did better without the agents' corrections in {self._count} episodes, so "
            "the run hands over the rule itself. Train for longer, or give a smaller "
            "--residual-scale."
        )
        return rule.arrays, []

    def _played(self, last: Trained, arrays: Arrays, name: str = "") -> Candidate:
        scores = self._play(dataclasses.replace(last, arrays=arrays).policies(), self._count)
        merit = last.ranking.merit(with_margins(scores, self.settings.constraints))
        return Candidate(name, arrays, scores, merit)

    @property
    def _count(self) -> int:
        return int(np.clip(SHARE * self.loop.log.episodes, FEWEST, MOST))
