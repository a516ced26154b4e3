"""Predator-prey: slow predators must work together to touch a faster prey among obstacles."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, for_each, group, of_others
from maddpg_tf.particles.world import Agent, Landmark, World

PREDATOR = Agent(radius=0.075, acceleration=3.0, top_speed=1.0, collides=True, adversary=True)
OBSTACLE = Landmark(radius=0.2, collides=True, placed_within=0.9)


def near_the_edge(position: tf.Tensor) -> tf.Tensor:
    """A prey's penalty for nearing or leaving the edge of the arena: [..., 2] to [...]."""
    x = tf.abs(position)
    edge = tf.where(x < 1, 10 * tf.nn.relu(x - 0.9), tf.minimum(tf.exp(2 * x - 2), 10.0))
    return tf.reduce_sum(edge, -1)


class Chase(Scenario):
    """What this scenario and simple_world_comm share: predators first, then prey."""

    num_predators: int

    def touches(self, world: World) -> tf.Tensor:
        """[batch, predators, prey]"""
        return self.touching(world)[:, : self.num_predators, self.num_predators : len(self.agents)]

    def prey_bound(self, world: World) -> tf.Tensor:
        """[batch, prey]"""
        return near_the_edge(self.own(world.position)[:, self.num_predators :])

    def metrics(self, world: World) -> dict[str, Metric]:
        return {"touches": Metric(tf.reduce_sum(self.touches(world), [1, 2]), "sum")}

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        touches = self.touches(world)
        counts = tf.concat([tf.reduce_sum(touches, 2), tf.zeros_like(touches[:, 0])], 1)
        return [(count,) for count in tf.unstack(tf.cast(counts, tf.int32), axis=1)]


class Tag(Chase):
    def __init__(
        self,
        num_predators: int = 3,
        num_prey: int = 1,
        num_obstacles: int = 2,
        prey_speed: float = 1.3,
        prey_acceleration: float = 4.0,
    ) -> None:
        prey = Agent(acceleration=prey_acceleration, top_speed=prey_speed, collides=True)
        self.num_predators = num_predators
        self.agents = [PREDATOR] * num_predators + [prey] * num_prey
        self.landmarks = [OBSTACLE] * num_obstacles

    def observe(self, world: World) -> list[Observation]:
        count = self.num_predators
        common = {
            "velocity": self.own(world.velocity),
            "position": self.own(world.position),
            "landmarks": self.to_landmarks(world),
            "others": self.to_others(world),
        }
        prey_velocity = self.own(world.velocity)[:, count:]
        return [
            group(slice(count), **common) | {"prey velocities": for_each(count, prey_velocity)},
            group(slice(count, None), **common) | {"prey velocities": of_others(prey_velocity)},
        ]

    def reward(self, world: World) -> tf.Tensor:
        touches = self.touches(world)
        predators = for_each(self.num_predators, 10 * tf.reduce_sum(touches, [1, 2]))
        prey = -10 * tf.reduce_sum(touches, 1) - self.prey_bound(world)
        return tf.concat([predators, prey], 1)
