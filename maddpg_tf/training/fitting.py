"""Tries the task out, and fits the settings, the normalisers and the copies of it to the result."""

import dataclasses
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from maddpg_tf.agents.trained import open_task
from maddpg_tf.config.resolving import resolve
from maddpg_tf.config.settings import Traits
from maddpg_tf.core.records import Config, Normaliser
from maddpg_tf.envs.consequences import actions_have_consequences
from maddpg_tf.envs.opening import Env, is_instance
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.trial import random_play
from maddpg_tf.errors import UserError, warn

UNKNOWN_LENGTH = 100  # steps that an episode is taken to have, where lengths vary


def fitted(env: Env, given: dict[str, Any], recipe: str, source: Any) -> Config:
    if not isinstance(env, SteppedEnv):
        talks = any(part.kind == "message" for agent in env.agents for part in agent.parts)
        return Config(resolve(Traits(False, has_messages=talks), **given), env.agents)

    trial, first = random_play(env), env.agents[0]
    side = first.image.side if first.image else 0
    continuous = any(part.kind == "box" for agent in env.agents for part in agent.parts)
    traits = Traits(True, side, continuous, *usual_length(trial.lengths))
    if recipe == "fast" and "gamma" not in given and not actions_have_consequences(env, trial):
        traits = traits._replace(has_consequences=False)
        env.notes.append(
            "In trial episodes, actions changed nothing but their own step's reward, so --gamma is "
            "0. If they do have later effects, give --gamma 0.95."
        )
    settings = resolve(traits, **given)
    if settings.num_envs > 1 and is_instance(source) and not settings.asynchronous:
        warn("num_envs needs a class or function as env, to make copies with. One copy plays.")
        settings = dataclasses.replace(settings, num_envs=1)
    state = trial.state if settings.uses_state else None
    if settings.standardize_observations:
        return Config(settings, env.agents, trial.normalisers, state=state)
    as_it_is = state and Normaliser(np.zeros_like(state.mean), np.ones_like(state.mean))
    return Config(settings, env.agents, state=as_it_is)


def usual_length(lengths: np.ndarray) -> tuple[int, bool]:
    """And whether lengths vary. A mean would give the seeds of one study different settings."""
    lengths_vary = np.mean(lengths == lengths.max()) < 0.75
    return (UNKNOWN_LENGTH, True) if lengths_vary else (int(lengths.max()), False)


def copies_of(env: Env, config: Config, source: Any) -> Iterator[SteppedEnv]:
    """The other environments of --num-envs. A worker process or a scenario makes its own."""
    if isinstance(env, SteppedEnv) and not config.settings.asynchronous:
        for _ in range(config.settings.num_envs - 1):
            copy = cast(SteppedEnv, open_task(config.settings, source))
            if copy.env is env.env:
                raise UserError(
                    f"{config.settings.task} gives the same object each time, so it has no copies. "
                    "Give a class or function that makes a new one, or --num-envs 1."
                )
            yield copy


def follow_state(envs: list[Any], config: Config) -> None:
    """Makes stepped environments keep their state up to date, if critics see it."""
    if not config.state:
        return
    for env in envs:
        env.follow_state()
        if env.state_size != config.state_size:
            raise UserError(
                f"The run's critics see a state of {config.state_size} numbers, but "
                f"{config.settings.task} now has {env.state_size}."
            )
    envs[0].notes.append(f"Critics also see the state, of {config.state_size:,} numbers.")
