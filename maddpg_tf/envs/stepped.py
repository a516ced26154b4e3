"""Someone else's environment, stepped from Python, with everything that it returns checked."""

import contextlib
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.config.settings import MAX_EPISODE_LEN, Settings
from maddpg_tf.core.records import AgentSpec, Row
from maddpg_tf.envs.dialects import Dialect
from maddpg_tf.envs.info import InfoMetrics
from maddpg_tf.envs.spaces import ActionCodec, Bounds, action_codec, flatten, image_of
from maddpg_tf.errors import Diverged, UserError

MAX_OBSERVATION = 100_000


class Outcome(NamedTuple):
    reward: np.ndarray  # [agents]
    terminated: np.ndarray  # [agents]: the agent's episode really ended
    ended: bool  # the episode ended, or was cut, for all
    metrics: Row | None  # of the episode, once it has ended
    info: Any


class SteppedEnv:
    """After `reset` and `step`, `obs` and `present` say what the agents see and who acts next.

    `obs` is [agents, size] in float64, zero-padded. An absent agent's last observation stays there.
    """

    is_stepped = True

    def __init__(self, env: Any, settings: Settings, notes: Sequence[str] = ()) -> None:
        self.settings, self.notes = settings, list(notes)
        self.dialect = dialect = Dialect(env, settings.seed)
        self.env, self.names = dialect.env, dialect.names
        self._metrics = InfoMetrics(dialect.keys)
        self._sizes = [self._size(i, obs) for i, obs in enumerate(dialect.reset(settings.seed))]
        self.obs = np.zeros((len(self.names), max(self._sizes)))
        self.present = [False] * len(self.names)
        self.age = 0
        # The original's list-style environments declare Discrete and take vectors.
        vectors = dialect.form == "list" and not getattr(env, "discrete_action_input", False)
        choice = settings.discrete_actions
        self.take_discrete_actions_as(vectors if choice == "auto" else choice == "vector")

    def take_discrete_actions_as(self, vectors: bool) -> None:
        self.vectors = vectors
        self._codecs = [self._codec(i) for i in range(len(self.names))]
        self.agents = tuple(
            AgentSpec(name, size, codec.parts, adversary, image_of(space))
            for name, size, codec, adversary, space in zip(
                self.names,
                self._sizes,
                self._codecs,
                self._adversaries(),
                self.dialect.observation_spaces,
                strict=True,
            )
        )

    def reset(self, seed: int | None = None) -> None:
        """With a seed, the global generators that many environments draw from are seeded too."""
        if seed is not None:
            seed_globals(seed)
        observations = self.dialect.reset(seed)
        self.obs[:], self.age = 0, 0
        self._metrics.close_episode()
        self._observe(observations, "reset()")
        self.present = [obs is not None for obs in observations]

    def step(self, actions: Sequence[np.ndarray] | np.ndarray) -> Outcome:
        """Takes each agent's action in the environment's units, which may be padded."""
        given = [codec(action) for codec, action in zip(self._codecs, actions, strict=True)]
        result = self.dialect.step(given, self.present)
        self.age += 1
        self._observe(result.obs, "step()")
        reward = self._numbers(result.reward, "reward")
        terminated = self._numbers(result.terminated, "done")
        truncated = self._numbers(result.truncated, "truncated")
        self.present = [
            obs is not None and not done and not cut
            for obs, done, cut in zip(result.obs, terminated, truncated, strict=True)
        ]
        limit = self.settings.episode_limit
        ended = not any(self.present) or self.age == limit
        if self.age >= MAX_EPISODE_LEN and not ended:
            raise never_ends(self.age)
        self._metrics.add(result.info)
        metrics = self._metrics.close_episode() if ended else None
        # Many environments raise both flags when time runs out.
        real = [
            bool(done) and not cut and not self.settings.done_is_timeout
            for done, cut in zip(terminated, truncated, strict=True)
        ]
        return Outcome(np.array(reward), np.array(real), ended, metrics, result.info)

    def observation_of(self, agent: int) -> np.ndarray:
        """As a policy takes it: [1, size]."""
        return self.obs[None, agent, : self._sizes[agent]]

    def _observe(self, observations: list[Any], method: str) -> None:
        for i, obs in enumerate(observations):
            if obs is not None:
                flat = self._flat(i, obs, method)
                if len(flat) != self._sizes[i]:
                    raise UserError(
                        f"{method} returned {len(flat)} numbers as {self.names[i]}'s observation "
                        f"at step {self.age}, but it had {self._sizes[i]} at first. Pad it to one "
                        "size."
                    )
                self.obs[i, : len(flat)] = flat
        if not math.isfinite(self.obs.sum()):
            i, place = np.argwhere(~np.isfinite(self.obs))[0]
            raise Diverged(
                f"{method} returned {self.obs[i, place]} at index {place} of {self.names[i]}'s "
                f"observation, at step {self.age} of an episode."
            )

    def _flat(self, i: int, obs: Any, method: str) -> np.ndarray:
        try:
            return flatten(obs, self.dialect.observation_spaces[i])
        except (TypeError, ValueError):
            raise UserError(
                f"{method} returned {obs!r:.200} as {self.names[i]}'s observation. It must be "
                "numbers, or arrays, lists or dicts of numbers."
            ) from None

    def _numbers(self, values: list[Any], what: str) -> list[float]:
        numbers = []
        for name, value in zip(self.names, values, strict=True):
            try:
                plain = value is None or isinstance(value, float | int)
                number = float((value or 0) if plain else np.asarray(value).item())
            except (TypeError, ValueError):
                raise UserError(
                    f"step() returned {value!r:.200} as {name}'s {what}. It must be one number."
                ) from None
            if not math.isfinite(number):
                raise Diverged(
                    f"step() returned {number} as {name}'s {what}, at step {self.age} of an "
                    "episode."
                )
            numbers.append(number)
        return numbers

    def _size(self, i: int, obs: Any) -> int:
        name, space = self.names[i], self.dialect.observation_spaces[i]
        if obs is None:  # it joins later
            if not hasattr(space, "sample"):
                raise UserError(f"{name} has no observation from reset(), and declares no space.")
            obs = space.sample()
        size = len(self._flat(i, obs, "reset()"))
        if hasattr(space, "low") and np.size(space.low) != size:
            raise UserError(
                f"{name} declares observations of shape {np.shape(space.low)}, but reset() "
                f"returned {size} numbers for it."
            )
        if not 1 <= size <= MAX_OBSERVATION:
            raise UserError(
                f"{name} observes {size:,} numbers. It must be from 1 to {MAX_OBSERVATION:,}."
            )
        return size

    def _codec(self, i: int) -> ActionCodec:
        space, settings = self.dialect.action_spaces[i], self.settings
        if settings.action_size:
            space = Bounds(-np.ones(settings.action_size), np.ones(settings.action_size))
        elif space is None or isinstance(space, int | np.integer):
            raise UserError(
                f"The environment declares no action space for {self.names[i]}. Give "
                "--action-size, and --action-bounds=low,high unless they are -1,1."
            )
        return action_codec(space, self.vectors, settings.action_bounds, self.names[i])

    def _adversaries(self) -> list[bool]:
        """By the particle world's attribute, by PettingZoo's names, or by --num-adversaries."""
        members = getattr(self.env, "agents", None)
        if isinstance(members, list) and len(members) == len(self.names):
            if any(flags := [bool(getattr(member, "adversary", False)) for member in members]):
                return flags
        if any(flags := ["adversary" in name for name in self.names]):
            return flags
        return [i < (self.settings.num_adversaries or 0) for i in range(len(self.names))]


def never_ends(steps: int) -> UserError:
    return UserError(
        f"An episode has not ended after {steps:,} steps. Give --max-episode-len to cut episodes."
    )


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)


@contextlib.contextmanager
def globals_kept() -> Iterator[None]:
    """Puts the global generators back as they were, so that evaluating does not alter training."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
