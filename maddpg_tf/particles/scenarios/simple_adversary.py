"""Physical deception: good agents reach a goal that an adversary must guess from their moves."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, group, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, length, squared_length

# The paper gives no threshold. This is the one in google/maddpg-replication.
SUCCESS_WITHIN = 0.4


class Deception(Scenario):
    num_goals = 1

    def __init__(self, num_good: int = 2, num_landmarks: int | None = None) -> None:
        self.agents = [Agent(radius=0.15, adversary=True)] + [Agent(radius=0.15)] * num_good
        self.landmarks = [Landmark(radius=0.08)] * (num_landmarks or num_good)

    def observe(self, world: World) -> list[Observation]:
        common = {"landmarks": self.to_landmarks(world), "others": self.to_others(world)}
        return [
            group(slice(1), **common),
            group(slice(1, None), goal=self.to_goal(world), **common),
        ]

    def goal_distances(self, world: World) -> tuple[tf.Tensor, tf.Tensor]:
        """The adversary's and the nearest good agent's, each [batch]."""
        distance = length(self.to_goal(world))
        return distance[:, 0], tf.reduce_min(distance[:, 1:], 1)

    def reward(self, world: World) -> tf.Tensor:
        adversary, good = self.goal_distances(world)
        return tf.stack([-tf.square(adversary)] + [adversary - good] * (len(self.agents) - 1), 1)

    def metrics(self, world: World) -> dict[str, Metric]:
        adversary, good = self.goal_distances(world)
        reach = self.agents[0].radius + self.landmarks[0].radius
        return {
            "good_success": Metric(indicator(good < SUCCESS_WITHIN), "last"),
            "adversary_success": Metric(indicator(adversary < SUCCESS_WITHIN), "last"),
            "good_distance": Metric(good, "last"),
            "adversary_distance": Metric(adversary, "last"),
            "adversary_frames_at_goal": Metric(indicator(adversary < reach), "sum"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        to_goal = squared_length(self.to_goal(world))
        to_landmarks = squared_length(self.to_landmarks(world))
        return [(to_goal[:, 0],)] + [
            (*tf.unstack(to_landmarks[:, i], axis=1), to_goal[:, i])
            for i in range(1, len(self.agents))
        ]
