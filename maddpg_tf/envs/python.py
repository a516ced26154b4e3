"""Someone else's environment, stepped from Python, with everything that it returns checked."""

import contextlib
import functools
import itertools
import math
import random
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.config.settings import Settings
from maddpg_tf.config.task import MAX_EPISODE_LEN
from maddpg_tf.core.agents import with_sides
from maddpg_tf.core.packing import Packer, packer
from maddpg_tf.core.records import Row
from maddpg_tf.envs.actions import Action, read_actions
from maddpg_tf.envs.costs import Costs
from maddpg_tf.envs.info import InfoMetrics
from maddpg_tf.envs.interfaces.choosing import interface_of
from maddpg_tf.envs.loading.calling import attribute, reset_with
from maddpg_tf.envs.members import notes_on, refuse_unknown_sets
from maddpg_tf.envs.observations import flatten
from maddpg_tf.envs.observer import Observer
from maddpg_tf.envs.probing.random_actions import SEED
from maddpg_tf.errors import Diverged, UserError, warn

SCALARS, FLAGS = {float, int, np.float64, np.float32, np.int64}, {bool, np.bool_}
Actions = Sequence[np.ndarray] | np.ndarray  # by agent, in the environment's units, perhaps padded


class Outcome(NamedTuple):
    reward: np.ndarray  # [agents], and 0 for one that was not in the game before the step
    terminated: np.ndarray  # [agents]: the agent's episode really ended
    ended: bool  # the episode ended, or was cut, for all
    metrics: Row | None  # of the episode, once it has ended
    info: Any
    cost: Sequence[float] = ()  # for each constraint. It may be inf, but not NaN: see costs.py


class PythonEnv:
    """After `reset` and `step`, these say how things stand:

    obs      [agents, size] in float64, zero-padded. An absent agent's last observation stays there
    present  who acts at the next step
    in_game  who has joined this episode and is not yet done, though it may be waiting for its turn
    state    [state_size] in float64, once `follow_state` has been called
    """

    is_python = True
    remake: Callable[[int], Any] | None = None  # with --draw, from a seed to its environment
    was_cut = False  # the latest step ended an episode that the environment had not ended

    def __init__(self, env: Any, settings: Settings, borrowed: bool = False) -> None:
        """A `borrowed` environment was made by the user, who also closes it."""
        self.env, self.settings, self.notes = env, settings, list[str]()
        self._to_close = not borrowed
        interface = interface_of(env, self._reset(settings.seed), settings, self.notes)
        self.interface, self.names = interface, interface.shape.names
        self.own_limit = self._declared_limit()
        self.episode_limit = self.own_limit  # without one, an evaluation in training sets this
        self._seeds = np.random.default_rng(settings.seed)  # for `remake`, where none is given
        spaces = interface.shape.action_spaces
        actions = read_actions(spaces, self.names, interface.vectors, settings)
        self._packers = list(_packers(actions))
        first, info = interface.begin(self._reset(settings.seed))
        self.observer = Observer(interface, actions, first)
        self.metrics = InfoMetrics(interface.keys, interface.note, settings.shared_names)
        self.expect([constraint.metric for constraint in settings.constraints])
        self._costs = Costs(settings.constraints, self.metrics)
        self.present, self.in_game = [False] * len(self.names), [False] * len(self.names)
        self.age, self.state_size, self.state = 0, 0, np.zeros(0)
        self.find_masks(info)
        refuse_unknown_sets(settings.named_sets, self.agents)
        self.notes += notes_on(self.agents)

    @property
    def obs(self) -> np.ndarray:
        return self.observer.obs

    @functools.cached_property
    def repeats(self) -> bool:
        """Whether the seed that it is given decides how an episode begins."""
        self.reset(SEED)
        first = self.obs.copy()
        self.reset(SEED)
        return np.array_equal(first, self.obs)

    def find_masks(self, info: Any) -> bool:
        """Settles `agents`, and returns whether it found new masks beside the observations."""
        found = self.settings.action_masks and self.observer.find_masks(info)
        self.agents = with_sides(self.observer.agents, self.settings.num_adversaries)
        return found

    def reset(self, seed: int | None = None, case: dict[str, Any] | None = None) -> None:
        """With a seed, the global generators that many environments draw from are seeded too."""
        if self.remake:
            seed = self._make_anew(self.remake, seed)
        if seed is not None:
            seed_globals(seed)
        observations, info = self.interface.begin(self._reset(seed, case))
        self.obs[:], self.age = 0, 0
        self.metrics.close_episode()
        self._costs.begin_episode()
        self.observer.observe(observations, info, "reset()", self.age)
        self.in_game = [obs is not None for obs in observations]
        self.present = self.interface.to_act(list(self.in_game))
        if self.state_size:
            self._keep_state()

    def step(self, actions: Actions) -> Outcome:
        try:
            result = self.interface.step(self.packed(actions), self.present)
        except SystemExit as request:
            raise exited("step()", request) from None
        obs, reward, done, truncated, info = result
        self.age += 1
        all_observe = self.observer.observe(obs, info, "step()", self.age)
        before, out = self.in_game, []
        if not all(before):
            reward = self._of_those_in_game(reward)
        reward = np.array(self._numbers(reward, "reward"), float)
        done, truncated = self._flags(done, "done"), self._flags(truncated, "truncated")
        terminated = np.array(done)
        if all_observe and not (any(done) or any(truncated)):  # as is usual
            self.in_game = [True] * len(obs)
            self.present = self.interface.to_act(list(self.in_game))
        else:
            self._update_players(obs, ~(terminated | truncated))
        over = not any(self.present) and self._end_game(before, terminated, truncated)
        ended = over or self.age == self.episode_limit
        if self.age >= MAX_EPISODE_LEN and not ended:
            ended = self._cut_endless_episode()
        self.was_cut = ended and not over
        if self.state_size:
            # Some cannot tell it once their agents are gone. The last state then stays.
            with contextlib.suppress(Exception) if ended else contextlib.nullcontext():
                self._keep_state()
        if not all(before):
            out = [i for i, was in enumerate(before) if not (was or self.in_game[i])]
        self.metrics.add(info, out)
        cost = self._costs.of_step(ended) if self._costs.constraints else []
        metrics = self.metrics.close_episode() if ended else None
        if self.settings.done_is_timeout:
            terminated[:] = False
        return Outcome(reward, terminated, ended, metrics, info, cost)

    def packed(self, actions: Actions) -> list[Any]:
        """Each agent's action as the environment gets it, held to any mask."""
        if self.observer.masks:
            actions = self.observer.made_legal(actions)
        given = []
        for agents, size, pack in self._packers:
            own = actions[agents]
            given += pack(own if isinstance(own, np.ndarray) else np.array([x[:size] for x in own]))
        return given

    def expect(self, metrics: Collection[str]) -> None:
        """The sums among these are 0 from now on, in an episode that does not report them."""
        self.metrics.sums |= dict.fromkeys(name for name in metrics if name.endswith("_sum"))

    def begin(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """As a `RemoteEnv`'s, but the work is done only when the result is asked for."""
        return functools.partial(getattr(self, method), *arguments)

    def observation_of(self, agent: int) -> np.ndarray:
        """As a policy takes it: [1, size]."""
        return self.obs[None, agent, : self.agents[agent].observation_size]

    def read_state(self) -> np.ndarray | None:
        return None if self.interface.state is None else flatten(self.interface.state)

    def follow_state(self) -> None:
        """From now on, `reset` and `step` keep `state` up to date."""
        if (state := self.read_state()) is None:
            raise UserError(f"{self.settings.task} has no state() or get_state() method.")
        self.state, self.state_size = state, len(state)

    def close(self) -> None:
        if self._to_close:
            self._to_close = False
            close(self.env)

    def _declared_limit(self) -> int | None:
        world = attribute(self.env, "world")
        limits = [getattr(world, name, None) for name in ("episode_limit", "world_length")]
        return self.settings.limit_given(self.interface.declared("episode_limit"), *limits)

    def _make_anew(self, remake: Callable[[int], Any], seed: int | None) -> int:
        """Returns the episode's seed. Without one, each new environment might begin alike."""
        if seed is None:
            seed = int(self._seeds.integers(2**31))
        else:
            self._seeds = np.random.default_rng([seed, 1])
        close(self.env)
        self.env = remake(seed)
        self.interface.use(self.env)
        self.own_limit = self._declared_limit()
        self.episode_limit = self.own_limit or self.episode_limit
        return seed

    def _reset(self, seed: int | None, case: dict[str, Any] | None = None) -> Any:
        try:
            return reset_with(self.env, seed, case)
        except SystemExit as request:
            raise exited("reset()", request) from None

    def _update_players(self, obs: list[Any], goes_on: np.ndarray) -> None:
        seen = goes_on & [own is not None for own in obs]
        self.present = self.interface.to_act(seen.tolist())
        self.in_game = (seen | (goes_on & self.in_game)).tolist()

    def _end_game(self, before: list[bool], terminated: np.ndarray, truncated: list[bool]) -> bool:
        """Where nobody acts next. Returns whether the game is over.

        An agent that is still waiting when the others end the game is marked as `terminated` too.
        """
        waiting = [i for i, playing in enumerate(self.in_game) if playing]
        listed = list(getattr(self.env, "agents", ())) if self.interface.form == "dict" else []
        keys, some_left = self.interface.keys, np.any((terminated | truncated) & before)
        if not some_left and any(keys[i] in listed for i in waiting):
            return False  # time passes while nobody has a decision to make
        terminated[waiting] = np.any(terminated & before) and not any(truncated)
        self.in_game = [False] * len(before)
        return True

    def _of_those_in_game(self, rewards: list[Any]) -> list[Any]:
        """No critic counts what an agent is paid before it joins or after its ending."""
        pairs = list(zip(rewards, self.in_game, strict=True))
        if any(x is not None and not here and np.any(x) for x, here in pairs):
            self.interface.note(
                "step() pays agents that are not in the game. Those rewards are neither learned "
                "from nor counted in returns."
            )
        return [x if here else 0.0 for x, here in pairs]

    def _cut_endless_episode(self) -> bool:
        """A run that is counted in episodes would never finish, so that is stopped instead."""
        endless = f"An episode has not ended after {self.age:,} steps"
        if not self.settings.num_steps:
            raise UserError(
                f"{endless}. Give --max-episode-len. A run that has begun cannot change it, but "
                "a new one can start from its networks with --init-from."
            )
        warn(f"{endless}, so it is cut there. --max-episode-len cuts episodes sooner.")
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
        if SCALARS.issuperset(map(type, values)) and all(map(math.isfinite, values)):  # as is usual
            return values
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
        if FLAGS.issuperset(map(type, values)):  # as is usual
            return values
        numbers = self._numbers(values, what)
        if any(number % 1 for number in numbers):
            raise UserError(
                f"step() returned {numbers} in the place of {what}, which must be true or false. "
                "Return observations, rewards and done first, and put any cost in info."
            )
        return list(map(bool, numbers))


def _packers(actions: Sequence[Action]) -> Iterator[tuple[slice, int, Packer]]:
    """For each run of agents with alike actions: which they are, the action's size, its packer."""
    start = 0
    for (own, packing), alike in itertools.groupby(actions):
        agents = slice(start, start := start + len(list(alike)))
        yield agents, sum(part.size for part in own), packer(own, packing)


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
