"""From an actor's logits, with noise, to the action that critics see and environments take."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.core.agents import AgentSpec, Part
from maddpg_tf.core.models import ILLEGAL
from maddpg_tf.teams.discrete import one_hot_of_largest, straight_through

# Movement's five slots (nothing, +x, -x, +y, -y) from a control (ux, uy), before clipping at 0.
_SLOTS_OF_CONTROL = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
_CONTROL_OF_OUTPUT = {"square": np.eye(2), "diamond": np.array([[1, 1], [1, -1]]) / 2}


class Head(NamedTuple):
    """The outputs for one part of an action. That part is clip(matrix @ outputs + offset)."""

    softmax: bool  # else tanh
    matrix: np.ndarray  # [the part's size, outputs]
    offset: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def size(self) -> int:
        return self.matrix.shape[1]


def head_for(part: Part, movement: str) -> Head:
    zeros, ones = np.zeros(part.size), np.ones(part.size)
    if part.kind == "box":
        low, high = np.array(part.low), np.array(part.high)
        return Head(False, np.diag((high - low) / 2), (high + low) / 2, low, high)
    if part.kind == "movement" and movement != "softmax":
        return Head(False, _SLOTS_OF_CONTROL @ _CONTROL_OF_OUTPUT[movement], zeros, zeros, ones)
    return Head(True, np.eye(part.size), zeros, zeros, ones)


class Heads:
    """All heads of some agents, padded to one size. Tensors are [agents, slots, batch].

    Noise comes in as uniform draws, so that a test can supply it.
    """

    def __init__(
        self, agents: Sequence[AgentSpec], movement: str, hard_kinds: Collection[str] = ()
    ) -> None:
        self.of_agent = [[head_for(part, movement) for part in agent.parts] for agent in agents]
        self.sizes = [sum(head.size for head in heads) for heads in self.of_agent]
        self.size = max(self.sizes)
        count, taken = len(agents), max(agent.action_size for agent in agents)
        most = max(sum(head.softmax for head in heads) for heads in self.of_agent)

        self.tanh_slots = np.zeros((count, self.size, 1), np.float32)
        self.softmax_slots = np.zeros((most, count, self.size, 1), np.float32)
        self.hard_slots = np.zeros_like(self.tanh_slots)  # of the softmaxes that play a one-hot
        self.mask_rows = np.full((count, self.size), -1)  # each slot's mask, in the observation
        self.matrix = np.zeros((count, taken, self.size), np.float32)
        self.offset, self.low, self.high = np.zeros((3, count, taken, 1), np.float32)
        for i, agent in enumerate(agents):
            slots, part, softmaxes = slice(0), slice(0), iter(self.softmax_slots)
            for head, (kind, *_) in zip(self.of_agent[i], agent.parts, strict=True):
                slots = slice(slots.stop, slots.stop + head.size)
                part = slice(part.stop, part.stop + len(head.matrix))
                (next(softmaxes) if head.softmax else self.tanh_slots)[i, slots] = 1
                self.hard_slots[i, slots] = head.softmax and kind in hard_kinds
                self.matrix[i, part, slots] = head.matrix
                self.offset[i, part, 0] = head.offset
                self.low[i, part, 0], self.high[i, part, 0] = head.low, head.high
            if agent.mask is not None:
                discrete = np.flatnonzero(self.softmax_slots[:, i].sum(0))
                self.mask_rows[i, discrete] = agent.mask + np.arange(len(discrete))
        self.has_masks, self.has_hard = (self.mask_rows >= 0).any(), self.hard_slots.any()

    def masked(self, logits: Any, obs: Any) -> Any:
        """With no chance for the actions that each agent's observation marks as illegal."""
        if not self.has_masks:
            return logits
        selection = self.mask_rows[..., None] == np.arange(obs.shape[1])
        is_illegal = selection.astype(np.float32) @ (1 - obs) > 0.5
        return (np if isinstance(logits, np.ndarray) else tf).where(is_illegal, ILLEGAL, logits)

    def squash(self, logits: tf.Tensor) -> tf.Tensor:
        """The greedy action. Each softmax is over its own slots, and padding stays zero."""
        actions = [self.tanh_slots * tf.tanh(logits)] if self.tanh_slots.any() else []
        for slots in self.softmax_slots:
            own = logits if slots.all() else tf.where(slots > 0, logits, -1e30)
            weight = tf.exp(own - tf.stop_gradient(tf.reduce_max(own, 1, keepdims=True)))
            actions.append(slots * weight / tf.reduce_sum(weight, 1, keepdims=True))
        return tf.add_n(actions)

    def sample(self, logits: tf.Tensor, uniform: tf.Tensor, deviation: float) -> tf.Tensor:
        """A noisy action through which the gradient flows."""
        noisy = logits + self.noise(uniform, deviation)
        return self.hardened(self.squash(noisy), noisy, logits)

    def hardened(self, action: tf.Tensor, noisy: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """With a one-hot in the place of each hard choice's softmax."""
        for slots in self.softmax_slots * self.hard_slots > 0 if self.has_hard else ():
            chosen = one_hot_of_largest(tf.where(slots, noisy, -1e30))
            hard = straight_through(tf.where(slots, logits, ILLEGAL), chosen)
            action = tf.where(slots, hard, action)
        return action

    def penalty(self, logits: tf.Tensor, settings: MaddpgSettings, left: tf.Tensor) -> tf.Tensor:
        """What the actor loss adds to -Q: [agents, batch]."""
        legal = tf.where(logits > ILLEGAL, logits, 0.0) if self.has_masks else logits
        sizes = np.array(self.sizes, "f")[:, None]
        weight = settings.logit_penalty * settings.exploration_share(left)
        penalty = weight * tf.reduce_sum(tf.square(legal), 1) / sizes
        message_slots = self.softmax_slots.sum(0) - self.hard_slots
        if settings.message_bonus and message_slots.any():
            # Minus the entropy of how often each message is sent in the minibatch. Without it, a
            # speaker often settles on one or two messages before its listener has learned any.
            usage = tf.reduce_mean(tf.exp(self.log_softmax(logits)), 2, keepdims=True)
            terms = message_slots * usage * tf.math.log(usage + 1e-8)
            penalty += settings.message_bonus * tf.reduce_sum(terms, 1)
        return penalty

    def log_softmax(self, logits: tf.Tensor) -> tf.Tensor:
        """Each softmax's log-probabilities in its own slots, and zero in the others."""
        return sum(
            (
                slots * tf.nn.log_softmax(tf.where(slots > 0, logits, -1e30), 1)
                for slots in self.softmax_slots
            ),
            tf.zeros_like(logits),
        )

    def noise(self, uniform: tf.Tensor, deviation: float | tf.Tensor) -> tf.Tensor:
        """What is added to logits: Gumbel noise before a softmax, Gaussian before a tanh."""
        noises = [deviation * self.tanh_noise(uniform)] if self.tanh_slots.any() else []
        if len(self.softmax_slots):
            noises.append(self.softmax_slots.sum(0) * -tf.math.log(-tf.math.log(_open(uniform))))
        return tf.add_n(noises)

    def tanh_noise(self, uniform: tf.Tensor) -> tf.Tensor:
        """Standard normal in tanh slots, and zero in the others."""
        return self.tanh_slots * 2**0.5 * tf.math.erfinv(2 * _open(uniform) - 1)

    def exploration(
        self, uniform: tf.Tensor, settings: MaddpgSettings, left: tf.Tensor | float
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The two noises that `explore` takes, from draws with a leading axis of 2.

        `left` is the share of the run that is still to come.
        """
        scale = settings.exploration_share(left)
        before = self.noise(uniform[0], scale * settings.logit_noise)
        if self.has_hard:  # a soft message keeps its noise, which its listener has learned with
            before = tf.where(self.hard_slots > 0, scale * before, before)
        return before, scale * settings.action_noise * self.tanh_noise(uniform[1])

    def explore(self, logits: tf.Tensor, before: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
        """The action taken in training, with noise before the squashing and after it."""
        action = self.hardened(self.squash(logits + before), logits + before, logits)
        return tf.clip_by_value(action + after, -1.0, 1.0)

    def explore_in_numpy(
        self, logits: np.ndarray, before: np.ndarray, after: np.ndarray
    ) -> np.ndarray:
        """The same, for acting step by step."""
        logits = logits + before
        action = self.tanh_slots * np.tanh(logits) + after
        for slots in self.softmax_slots:
            own = np.where(slots, logits, -1e30)
            weight = np.exp(own - own.max(1, keepdims=True))
            share = weight / weight.sum(1, keepdims=True)
            if self.has_hard:
                chosen = np.arange(self.size)[:, None] == own.argmax(1, keepdims=True)
                share = np.where(self.hard_slots, chosen, share)
            action += slots * share
        return np.minimum(np.maximum(action, -1), 1)

    def to_environment(self, action: Any) -> Any:
        """The action in the environment's units, as a tensor or an array like the one given."""
        ops = np if isinstance(action, np.ndarray) else tf
        return ops.minimum(ops.maximum(self.matrix @ action + self.offset, self.low), self.high)


def _open(uniform: tf.Tensor) -> tf.Tensor:
    """Keeps a draw off 0 and 1, where the noise would be infinite."""
    return tf.clip_by_value(uniform, 1e-7, 1 - 1e-7)
