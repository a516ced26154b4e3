"""Cooperative communication: a fixed speaker tells a listener which landmark to go to."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, for_each, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, length, squared_length

# The paper gives no threshold. This one was fitted: with it, a listener that parks between the
# landmarks "reaches" its target about as often as the paper's DDPG, which parks.
NEAR = 0.5


class SpeakerListener(Scenario):
    shared_reward = True
    num_goals = 1

    def __init__(self, num_landmarks: int = 3) -> None:
        speaker = Agent(radius=0.075, movable=False, message_slots=num_landmarks)
        self.agents = [speaker, Agent(radius=0.075)]
        self.landmarks = [Landmark(radius=0.04)] * num_landmarks

    def observe(self, world: World) -> list[Observation]:
        speaker = {"goal colour": 0.15 + 0.5 * self.goal_one_hot(world)[:, None]}
        listener = {
            "velocity": world.velocity[:, 1:2],
            "landmarks": self.to_landmarks(world)[:, 1:],
            "message": world.message[:, :1],
        }
        return [speaker, listener]

    def reward(self, world: World) -> tf.Tensor:
        return for_each(2, -squared_length(self.to_goal(world)[:, 1]))

    def metrics(self, world: World) -> dict[str, Metric]:
        distance = length(self.to_goal(world)[:, 1])
        reach = self.agents[1].radius + self.landmarks[0].radius
        return {
            "target_reached": Metric(indicator(distance < reach), "last"),
            "distance": Metric(distance, "last"),
            "target_near": Metric(indicator(distance < NEAR), "last"),
            "squared_distance": Metric(tf.square(distance), "last"),
        }
