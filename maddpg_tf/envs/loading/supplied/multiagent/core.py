"""The world as objects with the original's attribute names, moved by our own physics."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.errors import UserError
from maddpg_tf.particles import physics
from maddpg_tf.system.compiling import Compiled

# Entities compare by identity, and scenarios give them attributes of their own.
record = dataclasses.dataclass(eq=False, repr=False)
DEFAULTS = physics.Physics._field_defaults
LACKING = ("walls", "borders", "cache_dists")  # of worlds, in well-known forks


def _lacks(feature: str) -> UserError:
    return UserError(
        f"This scenario uses {feature}, which the standard particle world lacks. Put the "
        "`multiagent` package that it was written for beside it, and that one will be used."
    )


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    raise _lacks(f"multiagent.core.{name}")


@record
class EntityState:
    p_pos: Any = None
    p_vel: Any = None


@record
class AgentState(EntityState):
    c: Any = None  # the message


@record
class Action:
    u: Any = None  # the force
    c: Any = None


@record
class Entity:
    name: str = ""
    size: float = 0.05
    movable: bool = False
    collide: bool = True
    density: float = 25.0
    color: Any = None
    max_speed: float | None = None
    accel: float | None = None
    initial_mass: float = 1.0
    state: EntityState = dataclasses.field(default_factory=EntityState)

    @property
    def mass(self) -> float:
        return self.initial_mass

    @mass.setter
    def mass(self, value: float) -> None:
        self.initial_mass = value


class Landmark(Entity):
    pass


@record
class Agent(Entity):
    movable: bool = True
    silent: bool = False
    blind: bool = False
    u_noise: float | None = None
    c_noise: float | None = None
    u_range: float = 1.0
    state: AgentState = dataclasses.field(default_factory=AgentState)
    action: Action = dataclasses.field(default_factory=Action)
    action_callback: Callable[["Agent", "World"], Action] | None = None


@record
class World:
    agents: list[Agent] = dataclasses.field(default_factory=list)
    landmarks: list[Landmark] = dataclasses.field(default_factory=list)
    dim_c: int = 0
    dim_p: int = 2
    dim_color: int = 3
    dt: float = DEFAULTS["dt"]
    damping: float = DEFAULTS["damping"]
    contact_force: float = DEFAULTS["contact_force"]
    contact_margin: float = DEFAULTS["contact_margin"]

    @property
    def entities(self) -> list[Entity]:
        return [*self.agents, *self.landmarks]

    @property
    def policy_agents(self) -> list[Agent]:
        return [agent for agent in self.agents if agent.action_callback is None]

    @property
    def scripted_agents(self) -> list[Agent]:
        return [agent for agent in self.agents if agent.action_callback is not None]

    def step(self) -> None:
        self._refuse_what_is_lacking()
        for agent in self.agents:
            if agent.action_callback is not None:
                agent.action = agent.action_callback(agent, self)
        entities = self.entities
        vectors = np.zeros((3, len(entities), self.dim_p), np.float32)  # position, velocity, force
        for i, entity in enumerate(entities):
            vectors[0, i] = entity.state.p_pos
            if entity.movable:
                vectors[1, i] = entity.state.p_vel
                if i < len(self.agents):
                    vectors[2, i] = _noisy(self.agents[i].action.u, self.agents[i].u_noise)
        shared = (self.dt, self.damping, self.contact_force, self.contact_margin)
        constants = [
            (e.size, e.collide, e.movable, e.mass, math.inf if e.max_speed is None else e.max_speed)
            + shared
            for e in entities
        ]
        moved = _advance(vectors.shape)(vectors, np.array(constants, np.float32).T).numpy()
        for entity, position, velocity in zip(entities, *moved.astype(float), strict=True):
            if entity.movable:
                entity.state.p_pos, entity.state.p_vel = position, velocity
        for agent in self.agents:
            silence = np.zeros(self.dim_c)
            agent.state.c = silence if agent.silent else _noisy(agent.action.c, agent.c_noise)

    def _refuse_what_is_lacking(self) -> None:
        for name in LACKING:
            if getattr(self, name, None) and type(self).entities is World.entities:
                raise _lacks(f"world.{name}")
        for name in ("apply_action_force", "apply_environment_force", "integrate_state",
                     "update_agent_state", "get_collision_force"):  # fmt: skip
            if hasattr(self, name):  # an override of a part of the original's step
                raise _lacks(f"its own World.{name}()")


def _noisy(values: Any, deviation: float | None) -> np.ndarray:
    values = np.array(values, float)
    return values + deviation * np.random.randn(*values.shape) if deviation else values


@functools.cache
def _advance(shape: tuple[int, ...]) -> Compiled:
    """One compiled step for each size of world. The constants are data, as they may change."""

    def advance(vectors: tf.Tensor, constants: tf.Tensor) -> tf.Tensor:
        world = physics.Physics(*tf.unstack(constants[:5]), *tf.unstack(constants[5:, 0]))
        return tf.concat(physics.advance(world, *tf.split(vectors, 3)), 0)

    return Compiled(advance)
