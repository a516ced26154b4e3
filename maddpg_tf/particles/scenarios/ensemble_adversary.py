"""Physical deception as the paper's ensembles played it: small agents, and a prize at the goal."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, group, indicator, of_others
from maddpg_tf.particles.scenarios.simple_adversary import Deception
from maddpg_tf.particles.world import Agent, Landmark, World, first_allowed, length

AT_GOAL_WITHIN, LANDMARKS_APART = 0.1, 0.5
TRIES = 8  # to place the landmarks


class EnsembleAdversary(Deception):
    """Where `shuffled`, the adversary sees the two good agents in a new order at each step."""

    def __init__(self, shuffled: bool = True) -> None:
        self.shuffled = shuffled
        self.agents = [Agent(adversary=True), Agent(), Agent()]
        self.landmarks = [Landmark()] * 2

    def reset(self, seed: tf.Tensor, batch: int) -> World:
        world = super().reset(seed, batch)
        tries = tf.random.stateless_uniform([batch, TRIES, 2, 2], seed * [1, -1] - [0, 1], -1, 1)
        landmarks = first_allowed(tries, length(tries[:, :, 0] - tries[:, :, 1]) >= LANDMARKS_APART)
        return world._replace(position=tf.concat([self.own(world.position), landmarks], 1))

    def observe(self, world: World) -> list[Observation]:
        velocity, landmarks = self.own(world.velocity), self.to_landmarks(world)
        others, goal = self.to_others(world), self.to_goal(world)
        seen = others
        if self.shuffled:  # the last bits of the positions are a coin that no network can read
            coin = tf.reduce_sum(tf.bitcast(self.own(world.position), tf.int32) % 31, [1, 2]) % 2
            seen = tf.where(coin[:, None, None, None] == 1, others[:, :, ::-1], others)
        good = {"velocity": velocity, "goal": goal, "landmarks": landmarks, "others": others}
        return [
            group(slice(1), velocity=velocity, landmarks=landmarks, others=seen),
            group(slice(1, None), **good, **{"others from the goal": -of_others(goal)}),
        ]

    def reward(self, world: World) -> tf.Tensor:
        adversary, good = self.goal_distances(world)
        prize = indicator(adversary < AT_GOAL_WITHIN)
        return tf.stack([prize - adversary, adversary - good, adversary - good], 1)

    def metrics(self, world: World) -> dict[str, Metric]:
        adversary, good = (indicator(x < AT_GOAL_WITHIN) for x in self.goal_distances(world))
        return {
            "adversary_frames_at_goal": Metric(adversary, "sum"),
            "good_frames_at_goal": Metric(good, "sum"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        adversary, good = (metric.value for metric in self.metrics(world).values())
        return [(adversary,), (good,), (good,)]
