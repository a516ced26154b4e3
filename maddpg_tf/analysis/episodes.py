"""Episodes played by fixed policies, frame by frame. Scores and pictures are made from these."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from maddpg_tf.core.protocols import Policy
from maddpg_tf.core.records import draw_sub_policies
from maddpg_tf.envs.stepped import Outcome, SteppedEnv
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.particles.world import World

BATCH = 1000  # episodes side by side, for three agents


class Frame(NamedTuple):
    """Some episodes side by side, after `step` steps. Step 0 is the reset."""

    step: int
    world: World
    playing: np.ndarray  # [episodes]: this frame belongs to the episode


def tensor_batches(
    env: TensorEnv, policies: Sequence[Policy], episodes: int, seed: int, greedy: bool
) -> Iterator[Iterator[Frame]]:
    """Training's seeds count up from 0 in the second place. These count down from -1."""
    rng = None if greedy else np.random.default_rng([seed, 3])
    size = max(1, min(BATCH, 100 * BATCH // len(env.scenario.entities) ** 2))
    for k, start in enumerate(range(0, episodes, size)):
        world = env.scenario.reset(tf.constant([seed, -1 - k]), min(size, episodes - start))
        _begin(env, policies, len(world.position), [seed, 4, k])
        yield _frames(env, policies, world, rng)


def _begin(
    env: TensorEnv | SteppedEnv, policies: Sequence[Policy], episodes: int, key: list[int]
) -> None:
    draws = draw_sub_policies(env.agents, episodes, np.random.default_rng(key))
    for policy, own in zip(policies, draws, strict=True):
        policy.begin(own)


def _frames(
    env: TensorEnv, policies: Sequence[Policy], world: World, rng: np.random.Generator | None
) -> Iterator[Frame]:
    step, playing = 0, np.ones(len(world.position), bool)
    yield Frame(step, world, playing)
    while playing.any():
        pairs = zip(policies, env.split_observations(world), strict=True)
        actions = env.pad_actions([policy(obs, rng) for policy, obs in pairs])
        world = env.move(world, tf.constant(actions))
        yield Frame(step + 1, world, playing)
        step, playing = step + 1, playing & ~env.ended(world, step).numpy()


def stepped_episodes(
    env: SteppedEnv, policies: Sequence[Policy], episodes: int, seed: int, greedy: bool
) -> Iterator[Iterator[Outcome]]:
    """The environment has been reset when an episode is handed over."""
    rng = np.random.default_rng([seed, 3])
    for k in range(episodes):
        env.reset(None if k else int(rng.integers(2**31)))
        _begin(env, policies, 1, [seed, 4, k])
        yield _outcomes(env, policies, None if greedy else rng)


def _outcomes(
    env: SteppedEnv, policies: Sequence[Policy], rng: np.random.Generator | None
) -> Iterator[Outcome]:
    while True:
        actions = [policy(env.observation_of(i), rng)[0] for i, policy in enumerate(policies)]
        yield (outcome := env.step(actions))
        if outcome.ended:
            return
