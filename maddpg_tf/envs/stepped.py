"""Someone else's environment, stepped from Python, with everything that it returns checked."""

import contextlib
import functools
import math
import random
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.config.settings import Settings
from maddpg_tf.config.task import MAX_EPISODE_LEN
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.records import Row
from maddpg_tf.envs.actions import action_codecs
from maddpg_tf.envs.adapters import attribute
from maddpg_tf.envs.dialects import Dialect
from maddpg_tf.envs.info import InfoMetrics
from maddpg_tf.envs.observations import flatten, image_of
from maddpg_tf.envs.observer import Observer
from maddpg_tf.errors import Diverged, UserError, warn


class Outcome(NamedTuple):
    reward: np.ndarray  # [agents]
    terminated: np.ndarray  # [agents]: the agent's episode really ended
    ended: bool  # the episode ended, or was cut, for all
    metrics: Row | None  # of the episode, once it has ended
    info: Any


class SteppedEnv:
    """After `reset` and `step`, these say how things stand:

    obs      [agents, size] in float64, zero-padded. An absent agent's last observation stays there
    present  who acts at the next step
    in_game  who has joined this episode and is not yet done, though it may be waiting for its turn
    state    [state_size] in float64, once `follow_state` has been called
    """

    is_stepped = True

    def __init__(
        self, env: Any, settings: Settings, notes: Sequence[str] = (), borrowed: bool = False
    ) -> None:
        """A `borrowed` environment was made by the user, who also closes it."""
        self.env, self.settings, self.notes = env, settings, list(notes)
        self._to_close = not borrowed
        self.episode_limit = settings.episode_limit
        self.dialect = dialect = Dialect(env, settings.seed, settings.action_space, self.notes)
        self.names = dialect.shape.names
        self.observer = Observer(env, dialect.shape, *dialect.reset(settings.seed))
        self._metrics = InfoMetrics(dialect.keys, self.notes)
        self.present, self.in_game = [False] * len(self.names), [False] * len(self.names)
        self.age, self.state_size, self.state = 0, 0, np.zeros(0)
        choice = settings.discrete_actions
        self.take_discrete_actions_as(
            self._like_the_original() if choice == "auto" else choice == "vector"
        )

    @property
    def obs(self) -> np.ndarray:
        return self.observer.obs

    def take_discrete_actions_as(self, vectors: bool) -> None:
        shape, settings = self.dialect.shape, self.settings
        self.vectors = vectors
        self._codecs = action_codecs(
            shape.action_spaces, self.names, vectors, settings.action_size, settings.action_bounds
        )
        self.find_masks(None)

    def find_masks(self, info: Any) -> None:
        """Settles `agents`. `info` is a step's, for environments whose reset() gives none."""
        observer = self.observer
        if self.settings.action_masks:
            observer.find_masks([codec.parts for codec in self._codecs], info)
        spaces, adversaries = self.dialect.shape.observation_spaces, self._adversaries()
        self.agents = tuple(
            AgentSpec(
                name,
                observer.sizes[i],
                self._codecs[i].parts,
                adversaries[i],
                image=None if i in observer.masks else image_of(spaces[i]),
                mask=observer.masks[i].start if i in observer.masks else None,
            )
            for i, name in enumerate(self.names)
        )

    def reset(self, seed: int | None = None) -> None:
        """With a seed, the global generators that many environments draw from are seeded too."""
        if seed is not None:
            seed_globals(seed)
        try:
            observations, info = self.dialect.reset(seed)
        except SystemExit as request:
            raise exited("reset()", request) from None
        self.obs[:], self.age = 0, 0
        self._metrics.close_episode()
        self.observer.observe(observations, info, "reset()", self.age)
        self.in_game = [obs is not None for obs in observations]
        self.present = self.dialect.to_act(list(self.in_game))
        if self.state_size:
            self._keep_state()

    def step(self, actions: Sequence[np.ndarray] | np.ndarray) -> Outcome:
        """Takes each agent's action in the environment's units, which may be padded."""
        if self.observer.masks:
            actions = self.observer.made_legal(actions)
        given = [codec(action) for codec, action in zip(self._codecs, actions, strict=True)]
        try:
            result = self.dialect.step(given, self.present)
        except SystemExit as request:
            raise exited("step()", request) from None
        self.age += 1
        self.observer.observe(result.obs, result.info, "step()", self.age)
        reward = self._numbers(result.reward, "reward")
        terminated = np.array(self._flags(result.terminated, "done"))
        truncated = self._flags(result.truncated, "truncated")
        over = self._update_players(result.obs, terminated, truncated)
        ended = over or self.age == self.episode_limit
        if self.age >= MAX_EPISODE_LEN and not ended:
            raise never_ends(self.age)
        if self.state_size:
            # Some cannot tell it once their agents are gone. The last state then stays.
            with contextlib.suppress(Exception) if ended else contextlib.nullcontext():
                self._keep_state()
        self._metrics.add(result.info)
        metrics = self._metrics.close_episode() if ended else None
        if self.settings.done_is_timeout:
            terminated[:] = False
        return Outcome(np.array(reward), terminated, ended, metrics, result.info)

    def begin(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """As a `RemoteEnv`'s, but the work is done only when the result is asked for."""
        return functools.partial(getattr(self, method), *arguments)

    def observation_of(self, agent: int) -> np.ndarray:
        """As a policy takes it: [1, size]."""
        return self.obs[None, agent, : self.observer.sizes[agent]]

    def read_state(self) -> np.ndarray | None:
        """What state() or get_state() returns now, or None if there is no such method."""
        for name in ("state", "get_state"):
            if callable(method := attribute(self.env, name)):
                with contextlib.suppress(NotImplementedError):
                    return flatten(method())
        return None

    def follow_state(self) -> None:
        """From now on, `reset` and `step` keep `state` up to date."""
        if (state := self.read_state()) is None:
            raise UserError(f"{self.settings.task} has no state() or get_state() method.")
        self.state, self.state_size = state, len(state)

    def close(self) -> None:
        if self._to_close:
            self._to_close = False
            close(self.env)

    def _update_players(
        self, observations: list[Any], terminated: np.ndarray, truncated: list[bool]
    ) -> bool:
        """Updates `present` and `in_game`, and returns whether the game is over.

        An agent that is still waiting when the others end the game is marked as `terminated` too.
        """
        before = self.in_game
        done = [a or b for a, b in zip(terminated.tolist(), truncated, strict=True)]
        seen = [obs is not None and not out for obs, out in zip(observations, done, strict=True)]
        self.present = self.dialect.to_act(seen)
        self.in_game = [
            sees or (was and not out) for sees, was, out in zip(seen, before, done, strict=True)
        ]
        if any(self.present):
            return False
        waiting = [i for i, playing in enumerate(self.in_game) if playing]
        if not np.any(np.logical_and(before, done)) and any(map(self.dialect.lists, waiting)):
            return False  # time passes while nobody has a decision to make
        terminated[waiting] = np.any(terminated & before) and not any(truncated)
        self.in_game = [False] * len(before)
        return True

    def _keep_state(self) -> None:
        state = self.read_state()
        if state is None or len(state) != self.state_size:
            raise UserError(
                f"The environment's state had {self.state_size} numbers at first, but not at step "
                f"{self.age} of an episode. Pad it to one size."
            )
        if not math.isfinite(state.sum()):
            raise Diverged(f"The environment's state is not finite at step {self.age}.")
        self.state = state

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

    def _flags(self, values: list[Any], what: str) -> list[bool]:
        numbers = self._numbers(values, what)
        if any(numbers) and not all(number.is_integer() for number in numbers):
            raise UserError(
                f"step() returned {numbers} in the place of {what}, which must be true or false. "
                "Return observations, rewards and done first, and put any cost in info."
            )
        return list(map(bool, numbers))

    def _like_the_original(self) -> bool:
        """Its list-style environments declare Discrete for each agent, and take vectors."""
        shape = self.dialect.shape
        by_list = shape.joint is None or self.settings.action_space == "legacy"
        takes_integers = attribute(self.dialect.env, "discrete_action_input")
        return shape.form == "list" and by_list and not takes_integers

    def _adversaries(self) -> list[bool]:
        """By the particle world's attribute, by PettingZoo's names, or by --num-adversaries."""
        members = attribute(self.env, "agents")
        if isinstance(members, list) and len(members) == len(self.names):
            if any(flags := [bool(getattr(member, "adversary", False)) for member in members]):
                return flags
        if any(flags := ["adversary" in name for name in self.names]):
            return flags
        return [i < (self.settings.num_adversaries or 0) for i in range(len(self.names))]


def close(env: Any) -> None:
    """A failure to close is not worth a run, and must not hide the error that ended one."""
    try:
        if callable(getattr(env, "close", None)):
            env.close()
    except NotImplementedError:
        pass
    except (Exception, SystemExit) as error:
        warn(f"The environment's close() failed with {error!r}.")


def exited(where: str, request: SystemExit) -> UserError:
    last = traceback.extract_tb(request.__traceback__)[-1]
    return UserError(
        f"The environment called exit({request.code!r}) in {where}, at line {last.lineno} of "
        f"{last.filename}. To end an episode, step() should return done instead."
    )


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
