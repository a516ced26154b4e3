"""Predator-prey as the paper's ensembles played it: shaped rewards, and no top speeds."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, indicator, of_others
from maddpg_tf.particles.scenarios.simple_tag import near_the_edge
from maddpg_tf.particles.world import Agent, Landmark, World, first_allowed, length

CHASER = Agent(radius=0.075, acceleration=3.0, collides=True)
CAUGHT_WITHIN, CLEARANCE = 0.135, 0.01
TRIES = 16  # to place an agent clear of the others


class EnsembleTag(Scenario):
    """The prey is agent 0 and the adversary, unlike in simple_tag."""

    def __init__(
        self, num_chasers: int = 4, num_obstacles: int = 1, prey_acceleration: float = 6.0
    ) -> None:
        prey = Agent(acceleration=prey_acceleration, collides=True, adversary=True)
        self.agents = [prey] + [CHASER] * num_chasers
        self.landmarks = [Landmark(radius=0.2, collides=True)] * num_obstacles

    def reset(self, seed: tf.Tensor, batch: int) -> World:
        """The prey starts in the middle and the chasers in the corners, clear of one another."""
        count = len(self.agents)
        draws = tf.random.stateless_uniform([batch, len(self.entities), TRIES, 2], seed, -1, 1)
        placed, radii = draws[:, count:, 0], [each.radius for each in self.landmarks]
        for i, agent in enumerate(self.agents):
            tries = draws[:, i] / 2 + (0 if agent.adversary else tf.sign(draws[:, i]) / 2)
            gaps = length(tries[:, :, None] - placed[:, None]) - radii - agent.radius
            chosen = first_allowed(tries, tf.reduce_all(gaps > CLEARANCE, 2))
            placed, radii = tf.concat([placed, chosen[:, None]], 1), [*radii, agent.radius]
        return super().reset(seed, batch)._replace(position=tf.roll(placed, count, 1))

    def observe(self, world: World) -> list[Observation]:
        position, velocity = self.own(world.position), self.own(world.velocity)
        return [
            {
                "velocity": velocity,
                "position - 1": position - 1,
                "position + 1": position + 1,
                "landmarks": self.to_landmarks(world),
                "others and their velocities": tf.concat(
                    [self.to_others(world), of_others(velocity)], 3
                ),
            }
        ]

    def to_prey(self, world: World) -> tf.Tensor:
        """Each chaser's distance: [batch, chasers]."""
        return length(self.to_others(world)[:, 0])

    def reward(self, world: World) -> tf.Tensor:
        distances = self.to_prey(world)
        nearest = tf.reduce_min(distances, 1)
        prize = 5 * indicator(nearest < CAUGHT_WITHIN)
        prey = nearest - prize - near_the_edge(world.position[:, 0])
        return tf.stack([prey] + [prize - tf.reduce_sum(distances, 1)] * distances.shape[1], 1)

    def metrics(self, world: World) -> dict[str, Metric]:
        touches = indicator(self.to_prey(world) < CAUGHT_WITHIN)
        return {
            "frames_caught": Metric(tf.reduce_max(touches, 1), "sum"),
            "touches": Metric(tf.reduce_sum(touches, 1), "sum"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        touches = indicator(self.to_prey(world) < CAUGHT_WITHIN)
        return [(count,) for count in (-tf.reduce_max(touches, 1), *tf.unstack(touches, axis=1))]
