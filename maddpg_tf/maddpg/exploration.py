"""From an actor's logits, with noise, to the action that critics see and environments take."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.core.records import AgentSpec, Part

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

    def __init__(self, agents: Sequence[AgentSpec], movement: str) -> None:
        self.of_agent = [[head_for(part, movement) for part in agent.parts] for agent in agents]
        self.sizes = [sum(head.size for head in heads) for heads in self.of_agent]
        self.size = max(self.sizes)
        count, taken = len(agents), max(agent.action_size for agent in agents)
        most = max(sum(head.softmax for head in heads) for heads in self.of_agent)

        self.tanh_slots = np.zeros((count, self.size, 1), np.float32)
        self.softmax_slots = np.zeros((most, count, self.size, 1), np.float32)
        self.matrix = np.zeros((count, taken, self.size), np.float32)
        self.offset, self.low, self.high = np.zeros((3, count, taken, 1), np.float32)
        for i, heads in enumerate(self.of_agent):
            slots, part, softmaxes = slice(0), slice(0), iter(self.softmax_slots)
            for head in heads:
                slots = slice(slots.stop, slots.stop + head.size)
                part = slice(part.stop, part.stop + len(head.matrix))
                (next(softmaxes) if head.softmax else self.tanh_slots)[i, slots] = 1
                self.matrix[i, part, slots] = head.matrix
                self.offset[i, part, 0] = head.offset
                self.low[i, part, 0], self.high[i, part, 0] = head.low, head.high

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
        return self.squash(logits + self.noise(uniform, deviation))

    def mean_square(self, logits: tf.Tensor, weight: float) -> tf.Tensor:
        """Of each agent's own logits, times a weight: [agents, batch]."""
        return weight * tf.reduce_sum(tf.square(logits), 1) / np.array(self.sizes, "f")[:, None]

    def log_softmax(self, logits: tf.Tensor) -> tf.Tensor:
        """Each softmax's log-probabilities in its own slots, and zero in the others."""
        return sum(
            (
                slots * tf.nn.log_softmax(tf.where(slots > 0, logits, -1e30), 1)
                for slots in self.softmax_slots
            ),
            tf.zeros_like(logits),
        )

    def noise(self, uniform: tf.Tensor, deviation: float) -> tf.Tensor:
        """What is added to logits: Gumbel noise before a softmax, Gaussian before a tanh."""
        noises = [deviation * self.tanh_noise(uniform)] if self.tanh_slots.any() else []
        if len(self.softmax_slots):
            noises.append(self.softmax_slots.sum(0) * -tf.math.log(-tf.math.log(_open(uniform))))
        return tf.add_n(noises)

    def tanh_noise(self, uniform: tf.Tensor) -> tf.Tensor:
        """Standard normal in tanh slots, and zero in the others."""
        return self.tanh_slots * 2**0.5 * tf.math.erfinv(2 * _open(uniform) - 1)

    def exploration(
        self, uniform: tf.Tensor, settings: MaddpgSettings
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The two noises that `explore` takes, from draws with a leading axis of 2."""
        before = self.noise(uniform[0], settings.logit_noise)
        return before, settings.action_noise * self.tanh_noise(uniform[1])

    def explore(self, logits: tf.Tensor, before: tf.Tensor, after: tf.Tensor) -> tf.Tensor:
        """The action taken in training, with noise before the squashing and after it."""
        return tf.clip_by_value(self.squash(logits + before) + after, -1.0, 1.0)

    def explore_in_numpy(
        self, logits: np.ndarray, before: np.ndarray, after: np.ndarray
    ) -> np.ndarray:
        """The same, for acting step by step."""
        logits = logits + before
        action = self.tanh_slots * np.tanh(logits) + after
        for slots in self.softmax_slots:
            own = np.where(slots, logits, -1e30)
            weight = np.exp(own - own.max(1, keepdims=True))
            action += slots * weight / weight.sum(1, keepdims=True)
        return np.minimum(np.maximum(action, -1), 1)

    def to_environment(self, action: Any) -> Any:
        """The action in the environment's units, as a tensor or an array like the one given."""
        ops = np if isinstance(action, np.ndarray) else tf
        return ops.minimum(ops.maximum(self.matrix @ action + self.offset, self.low), self.high)


def _open(uniform: tf.Tensor) -> tf.Tensor:
    """Keeps a draw off 0 and 1, where the noise would be infinite."""
    return tf.clip_by_value(uniform, 1e-7, 1 - 1e-7)
