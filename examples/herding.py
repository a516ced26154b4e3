"""Two agents push a ball to a goal. A scenario on tensors, which trains at the compiled speed.

maddpg-tf train --scenario examples/herding.py --option ball_mass=0.5
"""

import tensorflow as tf

from maddpg_tf.particles import Agent, Landmark, Metric, Scenario, World


class Herding(Scenario):
    shared_reward = True  # each agent receives the sum of all agents' rewards

    def __init__(self, num_agents: int = 2, ball_mass: float = 1.0) -> None:
        self.agents = [Agent(radius=0.1, collides=True)] * num_agents
        ball = Landmark(radius=0.2, collides=True, movable=True, mass=ball_mass, placed_within=0.5)
        goal = Landmark(placed_within=0.5, colour=(0.1, 0.7, 0.3))
        self.landmarks = [ball, goal]

    def observe(self, world: World) -> list[dict[str, tf.Tensor]]:
        """One dict for each group of agents that observe alike. Slices are [batch, agents, ...]."""
        return [
            {
                "velocity": self.own(world.velocity),
                "landmarks": self.to_landmarks(world),
                "others": self.to_others(world),
            }
        ]

    def reward(self, world: World) -> tf.Tensor:
        """[batch, agents]"""
        to_ball = tf.norm(self.to_landmarks(world)[:, :, 0], axis=-1)
        return -self.ball_to_goal(world)[:, None] - 0.2 * to_ball

    def metrics(self, world: World) -> dict[str, Metric]:
        return {"ball_to_goal": Metric(self.ball_to_goal(world), "last")}

    def ball_to_goal(self, world: World) -> tf.Tensor:
        """[batch]. A world's entities are the agents, then the landmarks."""
        return tf.norm(world.position[:, -2] - world.position[:, -1], axis=-1)
