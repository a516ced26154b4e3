"""Whether actions change anything. Given in the wrong form, they may all mean the same."""

import hashlib
import itertools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from maddpg_tf.envs.observations import flatten
from maddpg_tf.envs.probing.random_actions import SEED, random_action
from maddpg_tf.envs.python import PythonEnv

HORIZONS = (2, 30, 500)  # steps. Most environments show an effect within the first
LEAST_CHANGES = 10  # of the actions, before it means anything that nothing followed


class Step(NamedTuple):
    actions: list[bytes]  # as each agent's was given. Empty if it did not act
    results: bytes  # a digest, since observations may be large


def without_effect(env: PythonEnv, episode_length: int) -> list[int]:
    """The agents whose actions changed nothing, when the same episodes were played with others.

    Agents with the same kind of action are tried together.
    """
    kinds = dict.fromkeys(agent.parts for agent in env.agents)
    groups = [tuple(i for i, x in enumerate(env.agents) if x.parts == kind) for kind in kinds]
    changes = dict.fromkeys(groups, 0)  # of the groups that have shown no effect so far
    for steps in (*HORIZONS[:-1], max(HORIZONS[-1], episode_length)):  # a reward may come last
        if changes:
            first = list(itertools.islice(_play(env, ()), steps))
            found = {group: _changes_without_effect(env, first, group) for group in changes}
            changes = {group: count for group, count in found.items() if count is not None}
    return sorted(i for group, count in changes.items() if count >= LEAST_CHANGES for i in group)


def doubt_about(env: PythonEnv, agents: list[int]) -> str:
    """It names the flag that gives their actions the other form."""
    settings, part = env.settings, env.agents[agents[0]].parts[0]
    if settings.action_choices:
        remedy = (
            "If step() takes a score for each alternative, give --action-size "
            f"{settings.action_choices} in the place of --action-choices."
        )
    elif part.kind == "choice":
        remedy = "If step() takes a score for each alternative, give --discrete-actions vector."
    elif part.is_discrete:
        remedy = "If step() takes the number of an alternative, give --discrete-actions integer."
    else:
        remedy = (
            "If step() takes the number of one of N alternatives, give --action-choices N and no "
            "--action-size. If it takes another range, give --action-bounds."
        )
    who = ", ".join(env.names[i] for i in agents)
    return f"Different actions of {who} gave the same observations and rewards. {remedy}"


def _changes_without_effect(env: PythonEnv, first: list[Step], group: tuple) -> int | None:
    """How many of the group's actions differed in a second play, or None if that had an effect."""
    changes = 0
    for was, now in zip(first, _play(env, group), strict=False):
        if was.results != now.results:
            return None
        changes += sum(was.actions[i] != now.actions[i] for i in group)
    return changes


def _play(env: PythonEnv, changed: Collection[int]) -> Iterator[Step]:
    """Always the same episodes and actions, but for those of the `changed` agents."""
    rngs = [np.random.default_rng([SEED, 4, i, i in changed]) for i in range(len(env.agents))]
    for seed in itertools.count(SEED):
        env.reset(seed)
        ended = False
        while not ended:
            actions = list(map(random_action, env.agents, rngs))
            pairs = zip(env.packed(actions), env.present, strict=True)
            given = [flatten(action).tobytes() if acts else b"" for action, acts in pairs]
            outcome = env.step(actions)
            ended = outcome.ended
            cost = (outcome.metrics or {}).get("cost_sum", 0)  # which may be constrained later
            results = (env.obs, outcome.reward, outcome.cost, cost, ended)
            yield Step(given, hashlib.sha1(flatten(results).tobytes()).digest())
