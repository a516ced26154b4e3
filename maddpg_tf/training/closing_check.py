"""The closing check of a run on a user's own task: did the agents learn anything worth having?

Beating random play proves little. So the policy, played as `evaluate` would play it, also meets the
best of some constant actions, on the same episodes, and the run's own earlier returns. Whatever
breaks one of the run's limits is no baseline.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from maddpg_tf.acting.policies import RandomPolicy
from maddpg_tf.config.constraints import Constraint
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.metrics import nans_in
from maddpg_tf.core.numbers import significant, to_digits_of
from maddpg_tf.core.protocols import Policy
from maddpg_tf.core.records import Arrays, teams
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.errors import Diverged, warn
from maddpg_tf.evaluation.episodes import means
from maddpg_tf.evaluation.intervals import interval
from maddpg_tf.evaluation.progress import counting
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.training.constants import Constant, constant_actions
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
BROKEN = (
    "The policy does not keep a limit. Train for longer. If its multiplier in learning.csv ends "
    "over 30, the limit may be out of reach."
)
IN_DOUBT = (
    "The policy may not keep a limit. `maddpg-tf evaluate` plays more episodes, to settle it."
)


def closing_check(trained: Trained, env: Env, log: EpisodeLog, logs: Sequence[Arrays]) -> list[str]:
    """Returns a line for each team that learned, and warns of each symptom with its remedy.

    Where there are two teams, one at a time is replaced. `logs` have the run's earlier returns.
    """
    agents, settings, own = trained.config.agents, trained.config.settings, trained.policies()
    constraints, greedy = settings.constraints, settings.plays_greedily
    everyone = list(range(len(agents)))
    count = int(np.clip(SHARE * log.episodes, FEWEST, MOST))
    more = int(np.clip(SHARE * log.episodes, count, MOST_FOR_CONSTRAINTS)) if constraints else count
    play = Scorer(env, log, OWN_SEEDS, greedy)

    def with_others(others: Mapping[int, Policy], count: int) -> Arrays:
        return play([others.get(i, each) for i, each in enumerate(own)], count)

    def at_random(who: list[int], count: int) -> Arrays:
        return with_others({i: RandomPolicy(agents[i]) for i in who}, count)

    def returns(scores: Arrays) -> np.ndarray:
        """[agents, episodes]"""
        return np.array([scores[f"return_agent_{i}"] for i in everyone])

    def of_constant(who: list[int], actions: Sequence[Sequence[float]], count: int) -> np.ndarray:
        try:
            scores = with_others(dict(zip(who, map(Constant, actions), strict=True)), count)
        except (Diverged, ArithmeticError):  # as a reward of log(power) has at a bound
            return np.full(count, np.nan)
        if trained.ranking.excess(means(scores)):
            return np.full(count, np.nan)
        return returns(scores)[who].sum(0)

    def constants_for(who: list[int]) -> tuple[Sequence[Sequence[Sequence[float]]], int]:
        """With the number of episodes in which each is tried."""
        actions = constant_actions([agents[i] for i in who])
        return actions, int(np.clip(2 * count // len(actions), 2, count // 4))

    def about_team(name: str, who: list[int]) -> str:
        of_random, (actions, each) = at_random(who, count), constants_for(who)
        learned, random = returns(scores)[who, :count].sum(0), returns(of_random)[who].sum(0)
        is_fair = not trained.ranking.excess(means(of_random))
        tried = [of_constant(who, action, each).mean() for action in actions]
        constant = of_constant(who, actions[int(np.nan_to_num(tried, nan=-np.inf).argmax())], count)
        constants = f"{len(actions)} constant actions"
        of_constants = f"the best of {constants} gets {significant(constant.mean())}"
        if constraints and np.isnan(constant).any():
            of_constants = f"none of {constants} keeps the limits"
        line = (
            f"{'Greedy' if greedy else 'Sampled'} return of {name}: {significant(learned.mean())}. "
            f"Random play gets {significant(random.mean())} in the same {count} episodes"
            f"{'' if is_fair else ' but breaks a constraint'}, and {of_constants}."
        )
        earlier = () if groups or constraints else logs
        for symptom in symptoms(learned, random, constant, earlier, greedy):
            if is_fair or symptom != NO_BETTER:
                warn(f"{symptom} {line}")
        return line

    groups = {f"the {name} team": who for name, who in teams(agents).items()}
    may_be_zero_sum = not groups and len(agents) > 1
    learning = {
        name: who
        for name, who in (groups or {"all agents together": everyone}).items()
        if who[0] in trained.saved.sub_policies
    }
    tries = [len(actions) * each for actions, each in map(constants_for, learning.values())]
    total = more + FEWEST * may_be_zero_sum + sum(tries) + 2 * count * len(learning)
    with counting("The run is saved. Its closing check, which Ctrl-C skips,", total):
        scores, cut = play(own, more), play.cut
        if may_be_zero_sum and _is_zero_sum(returns(at_random(everyone, FEWEST))):
            learning = groups = {agents[0].name: [0]}
        lines = [about_team(name, who) for name, who in learning.items()]
    if cut:
        lines.append(f"Episodes that had not ended after {cut:,} steps were cut there.")
    return lines + [about_constraint(constraint, scores) for constraint in constraints]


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
    excess, ends = constraint.excess(values), _bounds(values)
    mean, low, high = to_digits_of((ends[1] - ends[0]) / 2, values.mean(), *ends)
    is_clear = _bounds(excess)[0] > 0
    outcome = "broken" if is_clear else "kept" if excess.mean() <= 0 else "missed, within the noise"
    line = (
        f"The limit of {constraint} is {outcome}: {mean} in {len(values)} greedy "
        f"episodes (95% interval {low} to {high})."
    )
    if excess.mean() > 0:
        warn(f"{BROKEN if is_clear else IN_DOUBT} {line}")
    return line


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
    if _bounds(learned - random)[0] <= 0:
        found.append(NO_BETTER)
    if _bounds(constant - learned)[0] > slack:
        found.append(UNDER_A_CONSTANT)
    stretches, bar = [_stretches(log) for log in logs if log], _bounds(learned)[1] + slack
    if greedy and stretches and stretches[0] and (last := stretches[0][-1][0]) > bar:
        if last > _bounds(random)[1]:  # it has learned, so the usual remedy would mislead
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


def _bounds(values: np.ndarray) -> Sequence[float]:
    return interval(values) or (values.mean(),) * 2
