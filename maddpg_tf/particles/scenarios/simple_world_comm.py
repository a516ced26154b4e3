"""Predator-prey with food, forests to hide in, and a leading predator who sees all and speaks."""

import dataclasses

import numpy as np
import tensorflow as tf

from maddpg_tf.particles.scenario import Observation, for_each, group, indicator
from maddpg_tf.particles.scenarios.simple_tag import OBSTACLE, PREDATOR, Chase
from maddpg_tf.particles.world import Agent, Landmark, World

LEADER = dataclasses.replace(PREDATOR, message_slots=4)
PREY = Agent(radius=0.045, acceleration=4.0, top_speed=1.3, collides=True)
FOOD = Landmark(radius=0.03, placed_within=0.9, colour=(0.9, 0.6, 0.1))
FOREST = Landmark(radius=0.3, placed_within=0.9, colour=(0.6, 0.85, 0.6))


class WorldComm(Chase):
    def __init__(
        self,
        num_predators: int = 4,
        num_prey: int = 2,
        num_obstacles: int = 1,
        num_food: int = 2,
        num_forests: int = 2,
    ) -> None:
        self.num_predators = num_predators
        self.agents = [LEADER] + [PREDATOR] * (num_predators - 1) + [PREY] * num_prey
        self.landmarks = [OBSTACLE] * num_obstacles + [FOOD] * num_food + [FOREST] * num_forests
        first_food = len(self.agents) + num_obstacles
        self.food = slice(first_food, first_food + num_food)
        self.forests = slice(first_food + num_food, None)

    def observe(self, world: World) -> list[Observation]:
        count, hunters = len(self.agents), self.num_predators
        in_forest = self.touching(world)[:, :, self.forests]
        in_the_open = 1 - tf.reduce_max(in_forest, 2, keepdims=True)
        places = tf.concat([in_forest, in_the_open], 2)
        together = tf.reduce_sum(places[:, :, None] * places[:, None], 3) > 0
        is_leader = np.arange(count)[:, None] == 0
        sees = indicator(together | is_leader)[..., None]  # [batch, observer, agent, 1]

        position = self.own(world.position)
        common = {
            "velocity": self.own(world.velocity),
            "position": position,
            "landmarks": self.to_landmarks(world),
            "others": _off_diagonal(sees * (position[:, None] - position[:, :, None])),
        }
        prey_velocity = (sees * self.own(world.velocity)[:, None])[:, :, hunters:]
        flags = 2 * in_forest - 1
        predators = {
            "prey velocities": prey_velocity[:, :hunters],
            "in forest": flags[:, :hunters],
            "leader's message": for_each(hunters, world.message[:, 0]),
        }
        prey = {
            "in forest": flags[:, hunters:],
            "prey velocities": _off_diagonal(prey_velocity[:, hunters:]),
        }
        return [
            group(slice(hunters), **common) | predators,
            group(slice(hunters, None), **common) | prey,
        ]

    def reward(self, world: World) -> tf.Tensor:
        hunters = self.num_predators
        touches, distance = self.touches(world), self.distances(world)
        to_prey = tf.reduce_min(distance[:, :hunters, hunters : len(self.agents)], 2)
        predators = 5 * tf.reduce_sum(touches, [1, 2])[:, None] - 0.1 * to_prey
        eaten = tf.reduce_sum(self.touching(world)[:, hunters:, self.food], 2)
        to_food = tf.reduce_min(distance[:, hunters:, self.food], 2)
        # The original rewards being far from food.
        prey = 2 * eaten + 0.05 * to_food - 5 * tf.reduce_sum(touches, 1)
        return tf.concat([predators, prey - 2 * self.prey_bound(world)], 1)


def _off_diagonal(pairs: tf.Tensor) -> tf.Tensor:
    """[batch, n, n, 2] without what each observer sees of itself: [batch, n, n - 1, 2]."""
    count = pairs.shape[1]
    keep = np.flatnonzero(~np.eye(count, dtype=bool)).reshape(count, count - 1)
    return tf.gather(tf.reshape(pairs, [-1, count * count, 2]), keep, axis=1)
