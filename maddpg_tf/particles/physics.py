"""One step of the particle world's physics, as in openai/multiagent-particle-envs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from maddpg_tf.particles.world import Landmark, length


class Physics(NamedTuple):
    """The constants of a world. Arrays are [entities]."""

    radius: np.ndarray
    collides: np.ndarray  # 1 or 0
    movable: np.ndarray  # 1 or 0
    mass: np.ndarray
    top_speed: np.ndarray
    dt: float = 0.1
    damping: float = 0.25
    contact_force: float = 100.0
    contact_margin: float = 1e-3
    colliders: int | None = None  # only so many leading entities collide, if that is known

    @classmethod
    def of(cls, entities: Sequence[Landmark], **constants: float) -> "Physics":
        def column(name: str) -> np.ndarray:
            return np.array([getattr(entity, name) for entity in entities], np.float32)

        names = ("radius", "collides", "movable", "mass", "top_speed")
        radius, collides, movable, mass, top_speed = map(column, names)
        colliders = len(np.trim_zeros(collides, "b"))
        return cls(radius, collides, movable, mass, top_speed, colliders=colliders, **constants)


def contact_forces(physics: Physics, position: tf.Tensor) -> tf.Tensor:
    """The soft push on each entity from the colliders that it overlaps: [batch, entities, 2]."""
    if (count := physics.colliders) == 0:
        return tf.zeros_like(position)
    radius, collides = physics.radius[:count], physics.collides[:count]
    apart = position[:, :count, None] - position[:, None, :count]
    distance = length(apart)
    overlap = radius[:, None] + radius[None] - distance
    depth = physics.contact_margin * tf.nn.softplus(overlap / physics.contact_margin)
    push = physics.contact_force * depth * (collides[:, None] * collides[None])
    # At distance 0, as between an entity and itself, there is no direction and so no force.
    forces = tf.reduce_sum(apart * tf.math.divide_no_nan(push, distance)[..., None], 2)
    return tf.pad(forces, [[0, 0], [0, position.shape[1] - forces.shape[1]], [0, 0]])


def advance(
    physics: Physics, position: tf.Tensor, velocity: tf.Tensor, force: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """The next positions and velocities, given the agents' own force. All [batch, entities, 2]."""
    force += contact_forces(physics, position)
    velocity = (1 - physics.damping) * velocity + physics.dt * force / physics.mass[:, None]
    speed = length(velocity)
    limit = tf.where(speed > physics.top_speed, physics.top_speed / speed, 1.0)
    velocity *= (limit * physics.movable)[..., None]
    return position + physics.dt * velocity, velocity
