"""The particle world as a value, and what it is made of."""

import dataclasses
import math
from typing import NamedTuple

import tensorflow as tf

Colour = tuple[float, float, float]


class World(NamedTuple):
    """The state of a batch of episodes. Entities are the agents, then the landmarks."""

    position: tf.Tensor  # [batch, entities, 2]
    velocity: tf.Tensor  # [batch, entities, 2]
    message: tf.Tensor  # [batch, agents, slots]
    goals: tf.Tensor  # [batch, goals], landmark indices

    def renewed(self, chosen: tf.Tensor, fresh: "World") -> "World":
        """With `fresh` in the place of the chosen episodes."""
        return World(
            *(
                tf.where(tf.reshape(chosen, [-1] + [1] * (len(new.shape) - 1)), new, old)
                for new, old in zip(fresh, self, strict=True)
            )
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Landmark:
    """A disc in the plane."""

    radius: float = 0.05
    collides: bool = False
    movable: bool = False
    mass: float = 1.0
    top_speed: float = math.inf
    placed_within: float = 1.0  # a reset puts it uniformly in ± this
    colour: Colour | None = None  # in pictures; by default its team's, or grey


@dataclasses.dataclass(frozen=True, kw_only=True)
class Agent(Landmark):
    """A disc that acts: it steers if it is movable, and speaks if it has message slots."""

    movable: bool = True
    acceleration: float = 5.0
    message_slots: int = 0
    adversary: bool = False


def length(vector: tf.Tensor) -> tf.Tensor:
    """Euclidean length along the last axis."""
    return tf.sqrt(squared_length(vector))


def squared_length(vector: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(vector), -1)


def first_allowed(tries: tf.Tensor, allowed: tf.Tensor) -> tf.Tensor:
    """Drawing again until a draw is allowed, all at once: [batch, tries, ...] to [batch, ...]."""
    first = tf.argmax(tf.cast(allowed, tf.float32), 1, tf.int32)
    return tf.gather(tries, first, batch_dims=1)
