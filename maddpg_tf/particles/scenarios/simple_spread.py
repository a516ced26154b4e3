"""Cooperative navigation: the agents cover all landmarks without bumping into each other."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, length

COVERED_WITHIN = 0.1


class Spread(Scenario):
    shared_reward = True

    def __init__(self, num_agents: int = 3, num_landmarks: int | None = None) -> None:
        self.agents = [Agent(radius=0.15, collides=True)] * num_agents
        self.landmarks = [Landmark()] * (num_landmarks or num_agents)

    def observe(self, world: World) -> list[Observation]:
        others = self.to_others(world)
        return [
            {
                "velocity": self.own(world.velocity),
                "position": self.own(world.position),
                "landmarks": self.to_landmarks(world),
                "others": others,
                "zeros": tf.zeros_like(others),  # the messages of agents that never speak
            }
        ]

    def nearest(self, world: World) -> tf.Tensor:
        """Each landmark's distance to its nearest agent: [batch, landmarks]."""
        return tf.reduce_min(length(self.to_landmarks(world)), 1)

    def touched(self, world: World) -> tf.Tensor:
        """How many agents each agent touches. As in the original, it touches itself."""
        return tf.reduce_sum(self.touching(world)[:, :, : len(self.agents)], 2)

    def reward(self, world: World) -> tf.Tensor:
        return -tf.reduce_sum(self.nearest(world), 1, keepdims=True) - self.touched(world)

    def metrics(self, world: World) -> dict[str, Metric]:
        nearest = self.nearest(world)
        covered = tf.reduce_sum(indicator(nearest < COVERED_WITHIN), 1)
        return {
            "distance": Metric(tf.reduce_sum(nearest, 1), "mean"),
            "collisions": Metric(tf.reduce_sum(self.touched(world) - 1, 1) / 2, "sum"),
            "landmarks_covered": Metric(covered, "last"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        metrics, reward = self.metrics(world), self.reward(world)
        touched = tf.cast(self.touched(world), tf.int32)
        covered = tf.cast(metrics["landmarks_covered"].value, tf.int32)
        return [
            (reward[:, i], touched[:, i], metrics["distance"].value, covered)
            for i in range(len(self.agents))
        ]
