"""Which interface an environment has."""

from typing import Any

from maddpg_tf.config.task import Task
from maddpg_tf.envs.interfaces.gym import Gym
from maddpg_tf.envs.interfaces.harl import Harl
from maddpg_tf.envs.interfaces.particles import Particles
from maddpg_tf.envs.interfaces.plain import ADAPTER, Plain
from maddpg_tf.envs.interfaces.smac import Smac
from maddpg_tf.envs.interfaces.zoo import Parallel, Turns
from maddpg_tf.errors import UserError

# The first rank with a fit decides, since a SMAC environment, say, may also be a Gymnasium Env.
RANKS = ((Parallel, Turns), (Smac, Harl), (Particles,), (Gym,), (Plain,))


def interface_of(env: Any, first: Any, settings: Task, notes: list[str]) -> Plain:
    """`first` is what its reset() returned."""
    if settings.interface != "auto":
        [kind] = [kind for rank in RANKS for kind in rank if kind.name == settings.interface]
        if lacking := [name for name in kind.needs if not hasattr(env, name)]:
            raise UserError(f"--interface {kind.name} needs {lacking[0]}, which it lacks.")
        return kind(env, first, settings, notes)
    for rank in RANKS:
        fitting = [kind for kind in rank if kind.fits(env, first)]
        if len(fitting) > 1:
            flags = " or ".join(f"--interface {kind.name}" for kind in fitting)
            raise UserError(f"{type(env).__name__} fits two interfaces. Give {flags}.")
        if fitting:
            return fitting[0](env, first, settings, notes)
    raise UserError(f"reset() returned None, which fits no --interface. {ADAPTER}")
