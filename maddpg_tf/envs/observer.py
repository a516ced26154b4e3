"""All agents' observations in one array, each with its legal-action mask."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from maddpg_tf.core.agents import Part
from maddpg_tf.envs import masks
from maddpg_tf.envs.observations import checked_flatten, observation_size
from maddpg_tf.envs.shapes import Shape
from maddpg_tf.errors import Diverged, UserError


class Observer:
    def __init__(self, env: Any, shape: Shape, first: list[Any], info: Any) -> None:
        """`first` and `info` are from a reset."""
        self._shape, self._first_info = shape, info
        self._ask_for_masks = masks.method_of(env, shape.keys)
        self._examples = [
            space.sample() if obs is None and hasattr(space, "sample") else obs  # it joins later
            for obs, space in zip(first, shape.observation_spaces, strict=True)
        ]
        self._own_sizes = list(
            map(observation_size, self._examples, shape.observation_spaces, shape.names)
        )
        self._parts: Sequence[Sequence[Part]] = []
        self.latest = first  # as the environment returned them
        self._lay_out({})

    def find_masks(self, parts: Sequence[Sequence[Part]], info: Any) -> None:
        """Looks in the observations, then in the first reset's info and in this one."""
        self._parts, shape, found = parts, self._shape, {}
        sizes = {i: size for i, own in enumerate(parts) if (size := masks.slots(own))}
        for i, size in sizes.items():
            space = shape.observation_spaces[i]
            if mask := masks.in_observation(self._examples[i], space, size, shape.names[i]):
                found[i] = mask
        if rest := sizes.keys() - found.keys():
            beside = [self._beside(each) for each in (self._first_info, info)]
            if any(each[i] is not None for each in beside for i in rest):
                found |= {i: masks.Mask(self._own_sizes[i], sizes[i], appended=True) for i in rest}
        self._lay_out(found)

    def observe(self, observations: list[Any], info: Any, method: str, age: int) -> None:
        self.latest, names = observations, self._shape.names
        for i, obs in enumerate(observations):
            if obs is not None:
                flat = checked_flatten(obs, self._shape.observation_spaces[i], names[i], method)
                if len(flat) != self._own_sizes[i]:
                    raise UserError(
                        f"{method} returned {len(flat)} numbers as {names[i]}'s observation at "
                        f"step {age}, but it had {self._own_sizes[i]} at first. Pad it to one size."
                    )
                self.obs[i, : len(flat)] = flat
        if self.masks:
            self._observe_masks(observations, info)
        if not math.isfinite(self.obs.sum()):
            i, place = np.argwhere(~np.isfinite(self.obs))[0]
            raise Diverged(
                f"{method} returned {self.obs[i, place]} at index {place} of {names[i]}'s "
                f"observation, at step {age} of an episode."
            )

    def made_legal(self, actions: Sequence[np.ndarray] | np.ndarray) -> list[np.ndarray]:
        actions = list(actions)
        for i, mask in self.masks.items():
            if (legal := self.obs[i, mask.entries]).any():  # or else it has not joined yet
                actions[i] = masks.made_legal(actions[i], legal, self._parts[i])
        return actions

    def _observe_masks(self, observations: list[Any], info: Any) -> None:
        beside = self._beside(info) if any(mask.appended for mask in self.masks.values()) else []
        for i, mask in self.masks.items():
            if observations[i] is None:
                continue
            legal = self.obs[i, mask.entries]
            given = beside[i] if mask.appended else legal
            legal[:] = 1 if given is None else masks.checked(given, mask.size, self._shape.names[i])
            masks.allow_all_if_none(legal, self._parts[i])

    def _beside(self, info: Any) -> list[Any]:
        asked, shape = self._ask_for_masks(), self._shape
        return masks.beside_observations(asked, info, shape.keys, shape.form == "single")

    def _lay_out(self, found: dict[int, masks.Mask]) -> None:
        self.masks, self.sizes = found, list(self._own_sizes)
        for i, mask in found.items():
            self.sizes[i] += mask.size if mask.appended else 0
        self.obs = np.zeros((len(self.sizes), max(self.sizes)))
