"""Agents spread out on a ring around a beacon. A scenario on tensors, at the compiled speed.

maddpg-tf train --scenario examples/formation.py --option num_agents=4
"""

import tensorflow as tf

from maddpg_tf.particles import Agent, Landmark, Metric, Scenario, World


class Formation(Scenario):
    shared_reward = True  # each agent receives the sum of all agents' rewards

    def __init__(self, num_agents: int = 3, radius: float = 0.5) -> None:
        self.radius = radius
        self.agents = [Agent(radius=0.08, collides=True)] * num_agents
        self.landmarks = [Landmark(placed_within=0.4, colour=(0.1, 0.7, 0.3))]

    def observe(self, world: World) -> list[dict[str, tf.Tensor]]:
        """One dict for each group of agents that observe alike. Slices are [batch, agents, ...]."""
        return [
            {
                "velocity": self.own(world.velocity),
                "beacon": self.to_landmarks(world),
                "others": self.to_others(world),
            }
        ]

    def reward(self, world: World) -> tf.Tensor:
        """[batch, agents]"""
        to_nearest = tf.reduce_min(tf.norm(self.to_others(world), axis=-1), 2)
        return 0.3 * tf.minimum(to_nearest, 2 * self.radius) - self.off_ring(world)

    def metrics(self, world: World) -> dict[str, Metric]:
        return {"off_ring": Metric(tf.reduce_mean(self.off_ring(world), 1), "last")}

    def off_ring(self, world: World) -> tf.Tensor:
        """[batch, agents]"""
        return tf.abs(tf.norm(self.to_landmarks(world)[:, :, 0], axis=-1) - self.radius)
