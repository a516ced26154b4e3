"""Finds out whether actions affect anything but their own step's reward.

In many tasks of allocating power, channels or offloading, they do not: what comes next is drawn
afresh. The best action is then the same under any discount, and γ = 0 learns it with least noise.
"""

import numpy as np

from maddpg_tf.envs.probing.trial import Trial, random_action
from maddpg_tf.envs.stepped import SteppedEnv

PAIRS = 8
LONGEST = 1000  # steps in an episode. A longer one is not tried


def actions_have_consequences(env: SteppedEnv, trial: Trial) -> bool:
    """Plays pairs of episodes from one seed, whose actions differ only before some step.

    Any difference in what is observed, or in the rewards from that step on, is a consequence.
    An environment that does not repeat itself from a seed is taken to have them.
    """
    length = int(trial.lengths[0])
    if (
        np.ptp(trial.lengths)
        or not 1 < length <= LONGEST
        or np.mean(trial.step_rewards != 0) < 0.25
    ):
        return True  # rare rewards could hide them
    rng = np.random.default_rng([env.settings.seed, 6])
    for pair in range(PAIRS):
        first, other = (
            [[random_action(agent, rng) for agent in env.agents] for _ in range(length)]
            for _ in range(2)
        )
        split = int(rng.integers(1, length))
        seen, rewards = _played(env, pair, first, trial)
        seen_again, rewards_again = _played(env, pair, other[:split] + first[split:], trial)
        if seen != seen_again or rewards[split:] != rewards_again[split:]:
            return True
    return False


def _played(env: SteppedEnv, seed: int, actions: list, trial: Trial) -> tuple[list, list]:
    env.reset(seed)
    seen, rewards = [], []
    for action in actions:
        outcome = env.step(action)
        state = env.read_state() if trial.state else None
        seen.append((env.obs.tolist(), env.present, None if state is None else state.tolist()))
        rewards.append(outcome.reward.tolist())
        if outcome.ended:
            break
    return seen, rewards
