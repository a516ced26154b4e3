"""The particle world on tensors. These names are what a scenario of your own is written with."""

from maddpg_tf.particles.scenario import Metric, Scenario
from maddpg_tf.particles.world import Agent, Landmark, World

__all__ = ["Agent", "Landmark", "Metric", "Scenario", "World"]
