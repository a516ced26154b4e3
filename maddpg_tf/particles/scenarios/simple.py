"""One agent learns to reach one landmark. For checking that learning works at all."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario
from maddpg_tf.particles.world import Agent, Landmark, World, length, squared_length


class Simple(Scenario):
    def __init__(self) -> None:
        self.agents = [Agent()]
        self.landmarks = [Landmark()]

    def observe(self, world: World) -> list[Observation]:
        return [{"velocity": self.own(world.velocity), "landmarks": self.to_landmarks(world)}]

    def reward(self, world: World) -> tf.Tensor:
        return -squared_length(self.to_landmarks(world)[:, :, 0])

    def metrics(self, world: World) -> dict[str, Metric]:
        return {"distance": Metric(length(self.to_landmarks(world)[:, 0, 0]), "last")}
