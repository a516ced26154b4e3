"""Keep-away as the paper's ensembles played it: a prize at the goal, and shuffled colours."""

import numpy as np
import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, group, indicator, of_others
from maddpg_tf.particles.scenarios.simple_push import KeepAway
from maddpg_tf.particles.world import World, length

AT_GOAL_WITHIN = 0.05


class EnsemblePush(KeepAway):
    num_goals = 2  # the goal, and the landmark that has the first of the two colours
    goal_names = ("goal", "")

    def __init__(self) -> None:
        super().__init__(num_landmarks=2)

    def observe(self, world: World) -> list[Observation]:
        velocity, landmarks = self.own(world.velocity), self.to_landmarks(world)
        others = tf.concat([self.to_others(world), of_others(velocity)], 3)
        # Colour k is bright in channel k + 1, and the good agent has its goal's colour.
        channels = np.eye(3, dtype=np.float32)[1:]
        goal, first = world.goals[:, :1], world.goals[:, 1:]
        good = {
            "velocity": velocity[:, 1:],
            "goal": self.to_goal(world)[:, 1:],
            "own colour": 0.25 + 0.225 * tf.gather(channels, (goal + first) % 2),
            "landmarks": landmarks[:, 1:],
            "landmark colours": 0.1 + 0.8 * tf.gather(channels, (tf.range(2) + first) % 2)[:, None],
            "other and its velocity": others[:, 1:],
        }
        adversary = {"velocity": velocity, "landmarks": landmarks, "other and its velocity": others}
        return [group(slice(1), **adversary), good]

    def at_goal(self, world: World) -> tf.Tensor:
        """[batch, agents]"""
        return indicator(length(self.to_goal(world)) < AT_GOAL_WITHIN)

    def reward(self, world: World) -> tf.Tensor:
        return super().reward(world) + self.at_goal(world)

    def metrics(self, world: World) -> dict[str, Metric]:
        adversary, good = tf.unstack(self.at_goal(world), axis=1)
        return {
            "adversary_frames_at_goal": Metric(adversary, "sum"),
            "good_frames_at_goal": Metric(good, "sum"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        return [(count,) for count in tf.unstack(self.at_goal(world), axis=1)]
