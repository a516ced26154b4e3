"""Either kind of environment as an `EnvBatch`, for a learner that acts from Python."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import tensorflow as tf

from maddpg_tf.core.protocols import EnvBatch, Step
from maddpg_tf.core.records import Config, Normaliser
from maddpg_tf.envs.outliers import Outliers
from maddpg_tf.envs.python import PythonEnv
from maddpg_tf.envs.remote import RemoteEnv
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.particles.world import World
from maddpg_tf.system.compiling import Compiled
from maddpg_tf.system.devices import placed


class PythonBatch:
    """Any `state` follows the agents in `obs`, cut into rows of the observations' size."""

    present: np.ndarray
    in_game: np.ndarray
    ages: list[int]  # the steps that each episode has had

    def __init__(self, envs: Sequence[PythonEnv | RemoteEnv], config: Config) -> None:
        assert config.seen
        self.envs, self.count, self.state = envs, len(envs), config.state
        self._first = cast(PythonEnv, envs[0])
        self.outliers, normalisers = Outliers(config.seen, config.agents), config.normalisers
        self._raw: dict[str, np.ndarray] = {}  # the observations and the state, without outliers
        self._players: tuple[list, list] = [], []  # `present` and `in_game`, as the envs have them
        self.normaliser = None
        if normalisers:  # NumPy is much quicker where it need not broadcast
            padded = Normaliser.padded(normalisers)
            self.normaliser = Normaliser(*(np.array([each] * self.count) for each in padded))

    def start(self, seed: int) -> None:
        _finished([env.begin("reset", (seed + k) % 2**31) for k, env in enumerate(self.envs)])
        self._look()

    def step(self, actions: Any) -> Step:
        """Takes each agent's [envs, size] actions, in a list or in one array."""
        is_array = isinstance(actions, np.ndarray)
        by_env: Any = actions.swapaxes(0, 1) if is_array else [*zip(*actions, strict=True)]
        if self.count == 1:
            outcomes = [self._first.step(by_env[0])]
        else:
            outcomes = _finished([env.begin("step", by_env[k]) for k, env in enumerate(self.envs)])
        self._look(also_seen=self.in_game)
        reward, terminated, ended, metrics, _, cost = zip(*outcomes, strict=True)
        of_ended = [each for each in metrics if each is not None]
        own, is_terminated, has_ended = _stacked(reward), _stacked(terminated), np.array(ended)
        learned = self.outliers("reward", own)
        if self.outliers.has_offset:
            learned = self.outliers.centred(learned, is_terminated.any(1) | has_ended, self.ages)
        costs = self.outliers("cost", np.array(cost)) if cost[0] else ()
        found, self.outliers.found = self.outliers.found, []
        return Step(learned, is_terminated, has_ended, of_ended, costs, own, found)

    def reset(self, which: np.ndarray, seeds: Sequence[int] = ()) -> None:
        """Any `seeds` are for those copies alone."""
        pairs = itertools.zip_longest(itertools.compress(self.envs, which), seeds)
        _finished([env.begin("reset", seed) for env, seed in pairs])
        self._look(which)

    def raw_observations(self, agent: int) -> np.ndarray:
        size = self._first.agents[agent].observation_size
        return np.array([env.obs[agent, :size] for env in self.envs])

    def _look(self, new: np.ndarray | None = None, also_seen: np.ndarray | bool = False) -> None:
        """An agent that is not in the game reads as zeros, but for its last observation.

        If only some copies have something `new` to show, the others' is not looked at twice.
        """
        self.ages = [env.age for env in self.envs]
        players = [env.present for env in self.envs], [env.in_game for env in self.envs]
        if players != self._players:  # which is rare in most games
            self.present, self.in_game = np.array(players)
            self._players, self._all_in_game = players, self.in_game.all()
        obs = self._tamed("observation", np.array([env.obs for env in self.envs]), new)
        if self.normaliser:
            obs = self.normaliser(obs)
        if not self._all_in_game:
            obs = obs * (self.in_game | also_seen)[..., None]
        if self.state:
            state = self._tamed("state", np.array([env.state for env in self.envs]), new)
            state, size = self.state(state), obs.shape[2]
            padding = np.zeros((self.count, -state.shape[1] % size))
            obs = np.hstack([obs, np.hstack([state, padding]).reshape(self.count, -1, size)])
        self.obs: np.ndarray = obs.astype(np.float32)  # a new array, as a learner may keep the last

    def _tamed(self, kind: str, values: np.ndarray, new: np.ndarray | None) -> np.ndarray:
        if new is None or new.all():
            self._raw[kind] = self.outliers(kind, values)
        else:
            self._raw[kind] = self._raw[kind].copy()
            self._raw[kind][new] = self.outliers(kind, values[new])
        return self._raw[kind]


def _stacked(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


def _finished(calls: list[Callable[[], Any]]) -> list[Any]:
    """The first copy works in this process, while the others work in theirs."""
    return [result() for result in calls]


class TensorBatch:
    def __init__(self, env: TensorEnv, count: int, seed: int) -> None:
        self.env, self.count, self._key = env, count, np.array([seed, 0], np.int32)
        self.present = self.in_game = np.ones((count, len(env.agents)), bool)
        with placed():
            self._world = World(*map(tf.Variable, env.scenario.reset(self._key, count)))
            self._age = tf.Variable(tf.zeros([count], tf.int64))
        self._step, self._reset = Compiled(self._advance), Compiled(self._renew)
        self.reset(np.ones(count, bool))

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        self.obs, *step = (each.numpy() for each in self._step(self.env.pad_actions(actions)))
        return Step(*step)

    def reset(self, which: np.ndarray) -> None:
        self._key = self._key + np.array([0, 1], np.int32)
        self.obs = self._reset(self._key, which).numpy()

    def _advance(self, action: tf.Tensor) -> tuple[tf.Tensor, ...]:
        env = self.env
        world = env.move(World(*map(tf.convert_to_tensor, self._world)), action)
        ended = env.ended(world, self._age)
        self._keep(world, self._age + 1)
        return (
            env.observe(world),
            env.reward(world),
            env.scenario.done(world)[:, None] & self.present,
            ended,
        )

    def _renew(self, key: tf.Tensor, which: tf.Tensor) -> tf.Tensor:
        world = World(*self._world).renewed(which, self.env.scenario.reset(key, self.count))
        self._keep(world, tf.where(which, 0 * self._age, self._age))
        return self.env.observe(world)

    def _keep(self, world: World, age: tf.Tensor) -> None:
        for variable, values in zip([*self._world, self._age], [*world, age], strict=True):
            variable.assign(values)


def batch_of(env: TensorEnv | PythonEnv, count: int, config: Config, seed: int) -> EnvBatch:
    if isinstance(env, TensorEnv):
        return TensorBatch(env, count, seed)
    batch = PythonBatch([env], config)
    batch.start(seed)
    return batch
