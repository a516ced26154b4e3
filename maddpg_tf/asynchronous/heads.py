"""From a network's outputs to actions: in NumPy for acting, and in TensorFlow for learning.

Outputs are [..., outputs] and actions [..., size].
"""

import itertools
import math

import numpy as np
import tensorflow as tf

from maddpg_tf.config.asynchronous import AsynchronousSettings
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.errors import UserError

MAX_CHOICES = 1000
LEAST_VARIANCE = 1e-4  # of an action in [-1, 1]. The gradient of log π grows as 1 / variance


class Categorical:
    """A softmax over the choices. An action of several parts has a choice per combination."""

    size = 1

    def __init__(self, agent: AgentSpec) -> None:
        self.outputs = math.prod(part.size for part in agent.parts)
        if self.outputs > MAX_CHOICES:
            raise UserError(
                f"{agent.name} has {self.outputs:,} different actions; the limit of the "
                f"asynchronous methods is {MAX_CHOICES:,}."
            )
        one_hots = [np.eye(part.size, dtype=np.float32) for part in agent.parts]
        self.table = np.array([np.concatenate(each) for each in itertools.product(*one_hots)])

    def greedy(self, output: np.ndarray) -> np.ndarray:
        return output.argmax(-1, keepdims=True)

    def sample(self, output: np.ndarray, rng: np.random.Generator, epsilon: float) -> np.ndarray:
        return self.greedy(output + rng.gumbel(size=output.shape))

    def to_environment(self, action: np.ndarray) -> np.ndarray:
        return self.table[action[:, 0]]

    def log_probability(self, output: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        chosen = tf.one_hot(tf.cast(action[..., 0], tf.int32), self.outputs)
        return tf.reduce_sum(chosen * tf.nn.log_softmax(output), -1)

    def entropy(self, output: tf.Tensor) -> tf.Tensor:
        return -tf.reduce_sum(tf.nn.softmax(output) * tf.nn.log_softmax(output), -1)


class EpsilonGreedy(Categorical):
    """The outputs are Q values."""

    def sample(self, output: np.ndarray, rng: np.random.Generator, epsilon: float) -> np.ndarray:
        whether, which = rng.random((2, len(output), 1))
        return np.where(whether < epsilon, (which * self.outputs).astype(int), self.greedy(output))


class Gaussian:
    """A linear mean and a softplus variance (section 9). [-1, 1] maps onto the action's bounds."""

    def __init__(self, agent: AgentSpec) -> None:
        self.size, self.outputs = agent.action_size, 2 * agent.action_size
        self.low = np.concatenate([part.low for part in agent.parts])
        self.high = np.concatenate([part.high for part in agent.parts])

    def greedy(self, output: np.ndarray) -> np.ndarray:
        return output[..., : self.size]

    def sample(self, output: np.ndarray, rng: np.random.Generator, epsilon: float) -> np.ndarray:
        variance = np.logaddexp(0, output[..., self.size :]) + LEAST_VARIANCE
        return self.greedy(output) + np.sqrt(variance) * rng.standard_normal(variance.shape)

    def to_environment(self, action: np.ndarray) -> np.ndarray:
        share = np.minimum(np.maximum((action + 1) / 2, 0), 1)
        return self.low + share * (self.high - self.low)

    def log_probability(self, output: tf.Tensor, action: tf.Tensor) -> tf.Tensor:
        variance, error = self._variance(output), action - self.greedy(output)
        terms = tf.square(error) / variance + tf.math.log(2 * math.pi * variance)
        return -tf.reduce_sum(terms, -1) / 2

    def entropy(self, output: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(tf.math.log(2 * math.pi * self._variance(output)) + 1, -1) / 2

    def _variance(self, output: tf.Tensor) -> tf.Tensor:
        return tf.nn.softplus(output[..., self.size :]) + LEAST_VARIANCE


Head = Categorical | Gaussian


def head_for(agent: AgentSpec, settings: AsynchronousSettings) -> Head:
    boxes = [part.kind == "box" for part in agent.parts]
    if not any(boxes):
        return Categorical(agent) if settings.algorithm == "a3c" else EpsilonGreedy(agent)
    if not all(boxes):
        raise UserError(
            f"The action of {agent.name} is partly discrete and partly continuous. Only "
            "--algorithm maddpg learns those."
        )
    if settings.algorithm != "a3c":
        raise UserError(
            f"--algorithm {settings.algorithm} needs discrete actions, and those of {agent.name} "
            "are continuous. Use --algorithm a3c."
        )
    return Gaussian(agent)
