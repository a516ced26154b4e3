"""Two agents that move and speak. Each knows the landmark that the other must reach."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, length, squared_length


class Reference(Scenario):
    shared_reward = True
    num_goals = 2
    goal_names = ("goal of 1", "goal of 0")

    def __init__(self, num_landmarks: int = 3) -> None:
        self.agents = [Agent(message_slots=10)] * 2
        self.landmarks = [Landmark()] * num_landmarks

    def observe(self, world: World) -> list[Observation]:
        return [
            {
                "velocity": self.own(world.velocity),
                "landmarks": self.to_landmarks(world),
                "goal colour": 0.25 + 0.5 * tf.one_hot(world.goals, len(self.landmarks)),
                "other's message": tf.reverse(world.message, [1]),
            }
        ]

    def still_to_go(self, world: World) -> tf.Tensor:
        """For each agent, from the other to the goal that this one holds: [batch, 2, 2]."""
        return tf.stack([self.to_goal(world, 0)[:, 1], self.to_goal(world, 1)[:, 0]], 1)

    def reward(self, world: World) -> tf.Tensor:
        return -squared_length(self.still_to_go(world))

    def metrics(self, world: World) -> dict[str, Metric]:
        distance = length(self.still_to_go(world))
        reach = self.agents[0].radius + self.landmarks[0].radius
        return {
            "target_reached": Metric(tf.reduce_mean(indicator(distance < reach), 1), "last"),
            "distance": Metric(tf.reduce_mean(distance, 1), "last"),
        }
