"""The closing check of a run on a user's own task: did the agents learn anything worth having?

Beating random play proves little. So the policy, played as `evaluate` would play it, also meets the
best of some constant actions, on the same episodes, and the run's own earlier returns. Whatever
breaks one of the run's limits is no baseline.
"""

import dataclasses
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from maddpg_tf.acting.policies import RandomPolicy
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.numbers import significant
from maddpg_tf.core.protocols import Policy
from maddpg_tf.core.records import Arrays, teams
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.errors import Diverged, warn
from maddpg_tf.evaluation.episodes import means
from maddpg_tf.evaluation.intervals import bounds
from maddpg_tf.evaluation.progress import counting
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.training.constants import Constant, constant_actions
from maddpg_tf.training.constraints import about_constraint
from maddpg_tf.training.scoring import OWN_SEEDS, Scorer

SHARE, FEWEST, MOST = 0.03, 8, 30  # episodes to play, as a share of those that were trained on
MOST_FOR_CONSTRAINTS = 200  # episodes, since a limit may be broken rarely
SLACK = 0.1  # of the gain over random play. A smaller shortfall is not worth a warning

NO_BETTER = (
    "The policy is not clearly better than random play. Train for longer. If that does not help, "
    "see what `maddpg-tf check` says."
)
UNDER_A_CONSTANT = (
    "A constant action does clearly better than the policy. Train for longer, and give --gamma 0 "
    "if actions have no later effects."
)
FELL = (
    "The run did clearly better earlier, with a return of {} at step {:,.0f}. Give a lower --lr, "
    "or train with --eval-every and use --checkpoint best."
)
STUCK = (
    "The run ended with a return of {} with its noise, and does clearly worse without it. Greedy "
    "agents may be stuck in a loop. Train for longer, or evaluate with --no-greedy."
)


def closing_check(trained: Trained, env: Env, log: EpisodeLog, logs: Sequence[Arrays]) -> list[str]:
    """Returns a line for each team that learned, and warns of each symptom with its remedy.

    Where there are two teams, one at a time is replaced. `logs` have the run's earlier returns.
    """
    agents, settings, own = trained.config.agents, trained.config.settings, trained.policies()
    play, constraints = Scorer(env, log, OWN_SEEDS, settings.plays_greedily), settings.constraints
    count = int(np.clip(SHARE * log.episodes, FEWEST, MOST))
    more = int(np.clip(SHARE * log.episodes, count, MOST_FOR_CONSTRAINTS)) if constraints else count
    team = functools.partial(Team, trained, own, play, count)
    everyone = team("all agents together", list(range(len(agents))))
    sides = [team(f"the {name} team", who) for name, who in teams(agents).items()]
    learning = [each for each in sides or [everyone] if each.who[0] in trained.saved.sub_policies]
    may_be_zero_sum = not sides and len(agents) > 1
    total = more + FEWEST * may_be_zero_sum + sum(each.episodes for each in learning)
    with counting("The run is saved. Its closing check, which Ctrl-C skips,", total):
        scores, cut = play(own, more), play.cut
        if may_be_zero_sum and _is_zero_sum(everyone.returns(everyone.at_random(FEWEST))):
            learning = sides = [team(agents[0].name, [0])]
        lines = [each.verdict(scores, () if sides or constraints else logs) for each in learning]
    if cut:
        lines.append(f"Episodes that had not ended after {cut:,} steps were cut there.")
    return lines + [about_constraint(constraint, scores) for constraint in constraints]


@dataclasses.dataclass
class Team:
    """Agents in whose place simpler policies play, while any others keep their `own`."""

    trained: Trained
    own: Sequence[Policy]
    play: Scorer
    count: int  # the episodes in which two policies are compared
    name: str
    who: list[int]

    def __post_init__(self) -> None:
        self.agents = [self.trained.config.agents[i] for i in self.who]
        self.constants = constant_actions(self.agents)
        # Each constant is tried in so many episodes, and then the best plays as many as the rest.
        self.tries = int(np.clip(2 * self.count // len(self.constants), 2, self.count // 4))
        self.episodes = len(self.constants) * self.tries + 2 * self.count

    def verdict(self, scores: Arrays, logs: Sequence[Arrays]) -> str:
        """From the trained policies' `scores`. It also warns of each symptom."""
        count, greedy, of_random = self.count, self.play.greedy, self.at_random(self.count)
        learned, random = self.returns(scores)[:, :count].sum(0), self.returns(of_random).sum(0)
        is_fair = not self.trained.ranking.excess(means(of_random))
        tried = [self.of_constant(actions, self.tries).mean() for actions in self.constants]
        best = self.constants[int(np.nan_to_num(tried, nan=-np.inf).argmax())]
        constant, constants = self.of_constant(best, count), f"{len(tried)} constant actions"
        of_constants = f"the best of {constants} gets {significant(constant.mean())}"
        if self.trained.ranking.constraints and np.isnan(constant).any():
            of_constants = f"none of {constants} keeps the limits"
        line = (
            f"{'Greedy' if greedy else 'Sampled'} return of {self.name}: "
            f"{significant(learned.mean())}. Random play gets {significant(random.mean())} in the "
            f"same {count} episodes{'' if is_fair else ' but breaks a constraint'}, and "
            f"{of_constants}."
        )
        for symptom in symptoms(learned, random, constant, logs, greedy):
            if is_fair or symptom != NO_BETTER:
                warn(f"{symptom} {line}")
        return line

    def returns(self, scores: Arrays) -> np.ndarray:
        """[members, episodes]"""
        return np.array([scores[f"return_agent_{i}"] for i in self.who])

    def at_random(self, count: int) -> Arrays:
        return self._replaced(map(RandomPolicy, self.agents), count)

    def of_constant(self, actions: Sequence[Sequence[float]], count: int) -> np.ndarray:
        try:
            scores = self._replaced(map(Constant, actions), count)
        except (Diverged, ArithmeticError):  # as a reward of log(power) has at a bound
            return np.full(count, np.nan)
        if self.trained.ranking.excess(means(scores)):
            return np.full(count, np.nan)
        return self.returns(scores).sum(0)

    def _replaced(self, policies: Iterable[Policy], count: int) -> Arrays:
        others = dict(zip(self.who, policies, strict=True))
        return self.play([others.get(i, each) for i, each in enumerate(self.own)], count)


def symptoms(
    learned: np.ndarray,
    random: np.ndarray,
    constant: np.ndarray,
    logs: Sequence[Arrays],
    greedy: bool = True,
) -> list[str]:
    """From each episode's return. The first of the `logs` is that of training.

    Against an opponent that learns too, give none.
    """
    found, slack = [], SLACK * abs(learned.mean() - random.mean())
    if bounds(learned - random)[0] <= 0:
        found.append(NO_BETTER)
    if bounds(constant - learned)[0] > slack:
        found.append(UNDER_A_CONSTANT)
    stretches, bar = [_stretches(log) for log in logs if log], bounds(learned)[1] + slack
    if greedy and stretches and stretches[0] and (last := stretches[0][-1][0]) > bar:
        if last > bounds(random)[1]:  # it has learned, so the usual remedy would mislead
            found = [symptom for symptom in found if symptom != NO_BETTER]
        found.append(STUCK.format(significant(last)))
    elif (best := max((each for log in stretches for each in log), default=(bar, 0)))[0] > bar:
        found.append(FELL.format(significant(best[0]), best[1]))
    return found


def _is_zero_sum(returns: np.ndarray) -> bool:
    return bool(returns.any()) and np.allclose(returns.sum(0), 0, atol=1e-6 * np.abs(returns).max())


def _stretches(log: Arrays) -> list[tuple[float, float]]:
    """The mean return and the last step of each fifth of a log. One row may have been lucky."""
    known = np.isfinite(log["return_total"])
    parts = np.array_split(np.c_[log["return_total"], log["steps"]][known], 5)
    return [(part[:, 0].mean(), part[-1, 1]) for part in parts if len(part)]
