"""Cooperative navigation: the agents cover all landmarks without bumping into each other."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, length

COVERED_WITHIN = 0.1


class Navigation(Scenario):
    shared_reward = True
    sets = ("landmarks", "others", "zeros=0")  # the last is not read, but grows with the agents

    def __init__(
        self, num_agents: int = 3, num_landmarks: int | None = None, num_seen: int | None = None
    ) -> None:
        self.agents = [Agent(radius=0.15, collides=True)] * num_agents
        self.landmarks = [Landmark()] * (num_landmarks or num_agents)
        self.num_seen = num_seen

    def observe(self, world: World) -> list[Observation]:
        landmarks, others = self.to_landmarks(world), self.to_others(world)
        if self.num_seen:
            landmarks, others = closest(landmarks, self.num_seen), closest(others, self.num_seen)
        return [
            {
                "velocity": self.own(world.velocity),
                "position": self.own(world.position),
                "landmarks": landmarks,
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
            "cost": Metric(-tf.reduce_mean(self.reward(world), 1), "mean"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        metrics, reward = self.metrics(world), self.reward(world)
        touched = tf.cast(self.touched(world), tf.int32)
        covered = tf.cast(metrics["landmarks_covered"].value, tf.int32)
        return [
            (reward[:, i], touched[:, i], metrics["distance"].value, covered)
            for i in range(len(self.agents))
        ]


def closest(offsets: tf.Tensor, count: int) -> tf.Tensor:
    """The shortest of each agent's offsets [batch, agents, entities, 2], the shortest first."""
    _, order = tf.math.top_k(-length(offsets), min(count, offsets.shape[2]))
    return tf.gather(offsets, order, batch_dims=2)
