"""A round of a Python environment. Its steps are kept as they come, and laid out all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maddpg_tf.data.transitions import TICK, fields_of
from maddpg_tf.networks.stacked.layout import Layout


class StepRecord(NamedTuple):
    """One step, with the copies first as in an `EnvBatch`. None of it may change afterwards."""

    obs: np.ndarray
    in_game: np.ndarray
    acting: np.ndarray
    age: Sequence[int]
    action: np.ndarray  # [learners, slots, envs]
    reward: np.ndarray
    terminated: np.ndarray
    ended: np.ndarray
    next_obs: np.ndarray
    next_in_game: np.ndarray
    next_acting: np.ndarray
    sub_policy: np.ndarray  # [agents, envs]
    cost: Sequence[Sequence[float]]
    group: Sequence[tuple[int, int]]  # see `SharedSeeds.step`
    is_greedy: np.ndarray | None  # [envs], as some episodes are where there are constraints


class StepBuffer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.names = [*fields_of(layout, is_python=True), "next_obs"]  # of a `Transition`
        self.steps: list[StepRecord] = []

    def take(self) -> list[np.ndarray]:
        """`ended`, and then the fields in `names`, as a learner stores them. It is then empty."""
        layout, steps = self.layout, StepRecord(*zip(*self.steps, strict=True))
        self.steps = []
        ended = np.array(steps.ended)
        in_game, acting, terminated, next_in_game, next_acting, reward = (
            np.array(getattr(steps, name)).mT[:, layout.learners]
            for name in ("in_game", "acting", "terminated", "next_in_game", "next_acting", "reward")
        )
        fields = {
            "obs": self._observations(steps.obs),
            "next_obs": self._observations(steps.next_obs),
            "reward": reward,
            "discount": ~terminated,
            "present": in_game,
            # An agent that has only run out of time would have acted again.
            "next_acting": next_acting | (acting & ~terminated & ~next_in_game),
            "sub_policy": np.array(steps.sub_policy)[:, layout.learners],
            "group": np.array(steps.group).mT,
            "cost": np.array(steps.cost).mT,
        }
        if layout.settings.constraints and layout.settings.is_on_policy:
            acting = acting & ~np.array(steps.is_greedy)[:, None]  # it learns only from its samples
        fields |= {"acting": acting, "action": np.array(steps.action) * acting[:, :, None]}
        if layout.settings.has_time_step:
            row, place = layout.time_step_place
            fields["obs"][:, row, place] = TICK * np.array(steps.age)
            fields["next_obs"][:, row, place] = fields["obs"][:, row, place] + TICK
            # A critic that knows the time needs no value for what comes after a time limit.
            fields["discount"] &= ~ended[:, None]
        return [ended, *(np.ascontiguousarray(fields[name], np.float32) for name in self.names)]

    def _observations(self, each: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """[time, observed, size, envs], with room for the time step."""
        envs, rows, size = each[0].shape
        obs = np.zeros((len(each), self.layout.observed, size, envs), np.float32)
        obs[:, :rows] = np.array(each).transpose(0, 2, 3, 1)
        return obs
