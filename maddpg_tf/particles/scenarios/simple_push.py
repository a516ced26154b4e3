"""Keep-away: a good agent heads for a goal, and an adversary that cannot see it pushes it off."""

import numpy as np
import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, group, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, length


class KeepAway(Scenario):
    num_goals = 1

    def __init__(self, num_landmarks: int = 2) -> None:
        self.agents = [Agent(collides=True, adversary=True), Agent(collides=True)]
        self.landmarks = [Landmark()] * num_landmarks

    def observe(self, world: World) -> list[Observation]:
        velocity, landmarks = self.own(world.velocity), self.to_landmarks(world)
        others = self.to_others(world)
        # Landmark k is bright in colour channel k + 1, and the good agent in its goal's channel.
        channels = np.eye(len(self.landmarks) + 1, dtype=np.float32)[1:]
        own_colour = 0.25 + 0.5 * tf.gather(channels, world.goals)
        good = {
            "velocity": velocity[:, 1:],
            "goal": self.to_goal(world)[:, 1:],
            "own colour": own_colour,
            "landmarks": landmarks[:, 1:],
            "landmark colours": tf.zeros_like(own_colour[:, :, None]) + 0.1 + 0.8 * channels,
            "others": others[:, 1:],
        }
        return [group(slice(1), velocity=velocity, landmarks=landmarks, others=others), good]

    def reward(self, world: World) -> tf.Tensor:
        adversary, good = tf.unstack(length(self.to_goal(world)), axis=1)
        return tf.stack([good - adversary, -good], 1)

    def metrics(self, world: World) -> dict[str, Metric]:
        distance = length(self.to_goal(world))
        at_goal = indicator(distance < self.agents[0].radius + self.landmarks[0].radius)
        return {
            "adversary_frames_at_goal": Metric(at_goal[:, 0], "sum"),
            "good_frames_at_goal": Metric(at_goal[:, 1], "sum"),
            "good_distance": Metric(distance[:, 1], "last"),
        }
