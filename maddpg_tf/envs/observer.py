"""All agents' observations in one array, each with its legal-action mask."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from maddpg_tf.core.agents import AgentSpec, Packing, Part
from maddpg_tf.core.members import with_members_read
from maddpg_tf.envs import masks
from maddpg_tf.envs.actions import Action
from maddpg_tf.envs.interfaces.plain import Plain
from maddpg_tf.envs.members import members_of
from maddpg_tf.envs.observations import (
    checked_flatten,
    flatten,
    observation_size,
    one_hots,
    without,
)
from maddpg_tf.errors import Diverged, UserError


class Observer:
    def __init__(self, interface: Plain, actions: Sequence[Action], first: list[Any]) -> None:
        """`first` is from a reset."""
        self._interface, self._spaces = interface, interface.shape.observation_spaces
        self.latest = first  # as the environment returned them
        self._examples = list(first)  # with their images shrunk and their sets padded
        self.agents = [self._spec(i, *action) for i, action in enumerate(actions)]
        self._own_sizes = [agent.observation_size for agent in self.agents]
        self.obs = np.zeros((len(first), max(self._own_sizes)))
        # Each mask's place in `obs`, and its key in the observation. Others come from the source.
        self.masks: dict[int, tuple[slice, str | None]] = {}
        self._source: masks.Source | None = None

    def find_masks(self, info: Any) -> bool:
        """Looks in the observations, then beside them. Returns whether it found new ones beside."""
        rest = {}
        for i, (agent, obs) in enumerate(zip(self.agents, self._examples, strict=True)):
            if i in self.masks or not (size := masks.slots(agent.parts)):
                continue
            if key := masks.key_in(obs, size):
                masks.checked(obs[key], size, agent.name, agent.packing)
                earlier = {k: x for k, x in obs.items() if str(k) < key}  # as `flatten` sorts
                self._place_mask(i, len(flatten(earlier, self._spaces[i])), key)
            else:
                rest[i] = size
        if not (rest and self._find_source(info, rest)):
            return False
        for i in rest:
            self._place_mask(i, self._own_sizes[i], None)
        self.obs = np.zeros((len(self.agents), max(x.observation_size for x in self.agents)))
        return True

    def observe(self, observations: list[Any], info: Any, method: str, age: int) -> bool:
        """Returns whether every agent has an observation."""
        self.latest, agents, all_observe = observations, self.agents, True
        for i, obs in enumerate(observations):
            if obs is None:
                all_observe = False
                continue
            if not (type(obs) is np.ndarray and obs.ndim == 1 and obs.dtype.kind == "f"):
                obs = checked_flatten(
                    obs, self._spaces[i], agents[i].name, method, agents[i].members
                )
            if len(obs) != self._own_sizes[i]:
                raise UserError(
                    f"{method} returned {len(obs)} numbers as {agents[i].name}'s observation at "
                    f"step {age}, but it had {self._own_sizes[i]} at first. Pad it to one size."
                )
            self.obs[i, : len(obs)] = obs
        if self.masks:
            self._observe_masks(observations, info)
        if np.count_nonzero(np.isfinite(self.obs)) < self.obs.size:  # quicker than all()
            i, place = np.argwhere(~np.isfinite(self.obs))[0]
            raise Diverged(
                f"{method} returned {self.obs[i, place]} at index {place} of {agents[i].name}'s "
                f"observation, at step {age} of an episode."
            )
        return all_observe

    def made_legal(self, actions: Sequence[np.ndarray] | np.ndarray) -> list[np.ndarray]:
        actions = list(actions)
        for i, (entries, _) in self.masks.items():
            if (legal := self.obs[i, entries]).any():  # or else it has not joined yet
                actions[i] = masks.made_legal(actions[i], legal, self.agents[i].parts)
        return actions

    def _spec(self, i: int, parts: tuple[Part, ...], packing: Packing) -> AgentSpec:
        interface, obs, space = self._interface, self.latest[i], self._spaces[i]
        name = interface.shape.names[i]
        if obs is None and hasattr(space, "sample"):  # it joins later
            obs = space.sample()
        if interface.hidden:
            obs = without(obs, interface.hidden)
        members = members_of(obs, space, name, interface.settings)
        size = observation_size(obs, space, name, members)
        self._examples[i] = with_members_read(obs, members)
        return AgentSpec(
            name,
            size,
            interface.with_messages(i, parts),
            bool(getattr(interface.member(i), "adversary", "adversary" in name)),
            members=members,
            packing=packing,
            one_hots=one_hots(self._examples[i], space),
            hidden=interface.hidden,
        )

    def _place_mask(self, i: int, start: int, key: str | None) -> None:
        agent = self.agents[i]
        end = start + masks.slots(agent.parts)
        self.masks[i] = slice(start, end), key
        self.agents[i] = agent._replace(mask=start, observation_size=max(self._own_sizes[i], end))

    def _observe_masks(self, observations: list[Any], info: Any) -> None:
        beside = self._source.read(self._interface.env, info) if self._source else []
        for i, (entries, key) in self.masks.items():
            if observations[i] is None:
                continue
            agent, legal = self.agents[i], self.obs[i, entries]
            given = observations[i][key] if key else beside[i]
            about = len(legal), agent.name, agent.packing
            legal[:] = 1 if given is None else masks.checked(given, *about)
            masks.allow_all_if_none(legal, agent.parts)

    def _find_source(self, info: Any, sizes: dict[int, int]) -> bool:
        """For the agents whose masks would have these sizes."""
        doubted = []
        for source, each in self._sources(info):
            given = [(each[i], size) for i, size in sizes.items() if each[i] is not None]
            if given and (source.is_sure or all(masks.is_plainly_a_mask(*x) for x in given)):
                self._source = source
                return True
            doubted += [source.name] * bool(given)
        for name in doubted:
            self._interface.note(
                f"{name} is not used as a mask. To keep agents to the legal choices, return True "
                "or False for each choice from a method action_masks()."
            )
        return False

    def note_masks_of_continuous_actions(self, info: Any) -> None:
        if not (agents := [i for i, x in enumerate(self.agents) if not masks.slots(x.parts)]):
            return
        names = [key for i in agents if (key := masks.key_in(self._examples[i], 0))]
        with contextlib.suppress(Exception):  # since no mask is used, none may stop the run
            for source, each in self._sources(info):
                if source.is_sure and any(each[i] is not None for i in agents):
                    names.append(source.name)
        if names:
            self._interface.note(
                f"The mask in {names[0]} is not obeyed by agents whose actions are continuous. "
                "Masks are for discrete actions: declare Discrete, or give --action-choices."
            )

    def _sources(self, info: Any) -> Iterator[tuple[masks.Source, list[Any]]]:
        """Each with what it now holds for each agent."""
        interface, single = self._interface, self._interface.form == "single"
        for source in masks.sources(interface.env, interface.keys, single, interface.beside):
            try:
                each = source.read(interface.env, info)
            except Exception:  # a method of such a name may be meant for something else
                if source.is_sure:
                    raise
            else:
                yield source, each
