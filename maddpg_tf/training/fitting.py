"""Tries the task out, and fits the settings and the normalisers to the result."""

import dataclasses
from typing import Any

import numpy as np

from maddpg_tf.config.fitting import Traits
from maddpg_tf.config.resolving import resolve_and_fit
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.records import Config, Normaliser
from maddpg_tf.envs.loading.opening import Env, is_instance
from maddpg_tf.envs.probing.trial import random_play
from maddpg_tf.envs.python import PythonEnv
from maddpg_tf.errors import flag, warn
from maddpg_tf.training.refusals import check_task

UNKNOWN_LENGTH = 100  # steps that an episode is taken to have, where lengths vary


def fitted(env: Env, given: dict[str, Any], source: Any) -> Config:
    count, images = len(env.agents), [image for x in env.agents for image in x.images]
    traits = Traits(
        env.is_python,
        alike_agents=count if len({agent.likeness for agent in env.agents}) == 1 else 0,
        observed_numbers=count * max(agent.observation_size for agent in env.agents),
        observed_bytes=sum(image.size for image in images if image.is_bytes),
        pixels=sum(image.size for image in images),
        agents=count,
        has_members=any(agent.members for agent in env.agents),
    )
    if not isinstance(env, PythonEnv):
        talks = any(part.kind == "message" for agent in env.agents for part in agent.parts)
        traits = traits._replace(has_messages=talks, sets=tuple(env.scenario.sets))
        env.find_members(settings := _resolved(env, traits, given))
        check_task(settings, env)
        return Config(settings, env.agents)

    trial, first = random_play(env), env.agents[0]
    traits = traits._replace(
        image_side=first.image.side if first.image else 0,
        continuous=not all(part.is_discrete for agent in env.agents for part in agent.parts),
        episode_length=usual_length(trial.lengths),
        ends_early=not is_fixed(trial.lengths),
        repeats=env.repeats,
    )
    settings = _resolved(env, traits, given)
    check_task(settings, env, trial)
    if settings.num_envs > 1 and is_instance(source) and not settings.asynchronous:
        warn("num_envs needs a class or function as env, to make copies with. One copy plays.")
        settings = dataclasses.replace(settings, num_envs=1)
    state = trial.state if settings.uses_state else None
    if settings.standardize_observations:
        normalisers = trial.normalisers
        if settings.asynchronous:
            normalisers = list(map(_at_full_brightness, normalisers, env.agents))
        return Config(settings, env.agents, normalisers, state=state, seen=trial.seen)
    as_it_is = state and Normaliser(np.zeros_like(state.mean), np.ones_like(state.mean))
    return Config(settings, env.agents, state=as_it_is, seen=trial.seen)


def _resolved(env: Env, traits: Traits, given: dict[str, Any]) -> Settings:
    settings, changed = resolve_and_fit(given, traits)
    if changed:
        flags = " ".join(_as_typed(name, value) for name, value in changed.items())
        env.notes.append(f"Fitted to this task: {flags}.")
    return settings


def _as_typed(name: str, value: object) -> str:
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    return f"{flag(name)} {value}"


def _at_full_brightness(normaliser: Normaliser, agent: AgentSpec) -> Normaliser:
    """A convolutional network divides by the brightest value, which would undo standardising.

    The network goes on dividing, because the weights of saved runs depend on it.
    """
    brightest = agent.image.brightest if agent.image else 1
    return normaliser._replace(deviation=normaliser.deviation / brightest)


def usual_length(lengths: np.ndarray) -> int:
    """Where they vary, better play may last much longer or much less than random play does."""
    return int(lengths.max()) if is_fixed(lengths) else UNKNOWN_LENGTH


def is_fixed(lengths: np.ndarray) -> bool:
    return bool(np.mean(lengths == lengths.max()) >= 0.75)
