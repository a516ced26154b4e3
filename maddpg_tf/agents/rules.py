"""A user's rule as a policy: a function from one agent's observation to its action."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.agents.names import name_of_rule
from maddpg_tf.config.task import IN_MEMORY
from maddpg_tf.core.agents import AgentSpec, Packing
from maddpg_tf.core.protocols import Policy
from maddpg_tf.envs.loading import importing
from maddpg_tf.errors import UserError, warn
from maddpg_tf.teams.acting import Carry
from maddpg_tf.teams.heads import Heads
from maddpg_tf.teams.policies import FixedPolicy

Rule = Callable[..., Any] | str  # the function, or file.py:function


class RulePolicy(FixedPolicy):
    """It calls the rule for one observation at a time, from Python."""

    compiles = False

    def __init__(self, rule: Rule, agents: Sequence[AgentSpec], index: int) -> None:
        self.name, self.agent, self.index = name_of_rule(rule), agents[index], index
        self.heads, self.function = Heads.of([self.agent], "softmax"), _function(rule)
        parameters = inspect.signature(self.function).parameters
        self.keywords = {"agent": self.agent.name} if "agent" in parameters else {}
        self.envs: Sequence[Any] = ()  # the stepped ones that it plays in: see `in_envs`
        self.has_warned = False

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        if not self.envs:
            return np.array([self._action(row) for row in obs])
        i, actions = self.index, np.zeros((len(obs), self.agent.action_size))
        for k, env in enumerate(self.envs):
            if env.present[i]:
                actions[k] = self._action(env.observer.latest[i])
        return actions

    def step(
        self, obs: tf.Tensor, carry: Carry, uniform: tf.Tensor | None
    ) -> tuple[tf.Tensor, Carry]:
        action = tf.numpy_function(lambda x: self(x, None).astype("f"), [obs], tf.float32)
        return tf.ensure_shape(action, [obs.shape[0], self.agent.action_size]), carry

    def _action(self, observation: Any) -> np.ndarray:
        """As a policy gives it: one vector, with a one-hot for each choice."""
        action, parts = self.function(observation, **self.keywords), self.agent.parts
        sizes = [1 if part.kind == "choice" else part.size for part in parts]
        try:
            numbers = _flat(action, self.agent.packing or Packing())
        except (TypeError, ValueError, KeyError):
            numbers = np.zeros(0)
        if len(numbers) != sum(sizes) or not np.isfinite(numbers).all():
            raise self._wrong(action, f"{sum(sizes)} finite number(s), as step() takes them")
        pieces = np.split(numbers, np.cumsum(sizes)[:-1])
        for k, (part, piece) in enumerate(zip(parts, pieces, strict=True)):
            if part.kind == "choice":
                pieces[k] = np.arange(part.size) + part.low[0] == piece
                if not pieces[k].any():
                    last = part.low[0] + part.size - 1
                    raise self._wrong(action, f"a whole number from {part.low[0]} to {last}")
            elif part.kind == "box":
                pieces[k] = np.clip(piece, part.low, part.high)
                if not np.allclose(pieces[k], piece):
                    self._warn_once(action, "which is clipped to its bounds")
            elif part.kind == "split" and (piece.min() < 0 or abs(piece.sum() - 1) > 1e-3):
                self._warn_once(action, "and under --action-split learners give shares of 1")
        return np.concatenate(pieces, dtype=float)

    def _warn_once(self, action: Any, remark: str) -> None:
        if not self.has_warned:
            self.has_warned = True
            warn(f"{self.name} returned {action!r:.80}, {remark}.")

    def _wrong(self, action: Any, wanted: str) -> UserError:
        return UserError(
            f"{self.name} returned {action!r:.200} for {self.agent.name}. It must give {wanted}."
        )


def in_envs(policy: Policy, envs: Sequence[Any]) -> Policy:
    """Lets a rule see observations as these copies return them, before they are flattened."""
    if isinstance(policy, RulePolicy):
        policy.envs = envs if envs[0].is_stepped else ()
        if not policy.envs:  # an error inside a traced loop would be hard to read
            world = envs[0].scenario.reset(tf.constant([0, 0]), 1)
            policy(envs[0].split_observations(world)[policy.index], None)
    return policy


def _function(rule: Rule) -> Callable[..., Any]:
    if isinstance(rule, str) and rule.startswith(IN_MEMORY):
        raise UserError(
            f"This run's fixed team followed a Python function ({rule}), which a run never stores. "
            "Give it again: as good= or adversaries= to play, and as opponent= to train."
        )
    if isinstance(rule, str) and rule.endswith((".py", ":")):
        raise UserError(f"Say which function in the file is the rule: {rule.rstrip(':')}:NAME.")
    function = importing.factory(rule) if isinstance(rule, str) else rule
    try:
        signature = inspect.signature(function)
        signature.bind(None, **{name: None for name in signature.parameters if name == "agent"})
    except TypeError:
        raise UserError(
            f"{name_of_rule(rule)} must be a function of (observation) or (observation, agent)."
        ) from None
    return function


def _flat(action: Any, packing: Packing) -> np.ndarray:
    """A dict goes in the order of its space's members, as the action's parts do."""
    if isinstance(action, Mapping):
        action = [action[key] for key in packing.keys or action]
    if not isinstance(action, list | tuple):
        return np.asarray(action, float).ravel()
    members = packing.members if len(packing.members) == len(action) else [Packing()] * len(action)
    return np.concatenate([*map(_flat, action, members)])
