"""The few settings that depend on the task. Nothing here may differ between a study's seeds."""

from collections.abc import Callable
from typing import Any, NamedTuple

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.config.ppo import PpoSettings
from maddpg_tf.config.settings import Settings
from maddpg_tf.config.teams import TeamSettings

CROWD = 6  # agents
LONG = 100  # steps of an episode
FEWEST_WINDOWS = 3  # in a minibatch
REPLAY_BYTES = 1_500_000_000


class Traits(NamedTuple):
    """What is known of a task once it has been opened."""

    stepped: bool  # from Python, and not compiled
    image_side: int = 0  # if the first agent sees a picture
    continuous: bool = False  # some part of some action is
    episode_length: int = 25  # in random play, or 100 if it varies
    has_messages: bool = False  # in a compiled scenario
    alike_agents: int = 0  # their number, if all are one team with the same spaces
    observed_numbers: int = 1  # in a step, with each agent's observation padded to the longest


def fit(settings: Settings, traits: Traits) -> dict[str, Any]:
    """What the recipe `fast` takes from the task. `settings` has its table and the user's flags."""
    if settings.recipe != "fast":
        return {}
    rules = RULES.get(type(settings), {})
    return {name: x for name, rule in rules.items() if (x := rule(settings, traits)) is not None}


def _gamma(settings: Settings, traits: Traits) -> float | None:
    """The discount looks ahead over an episode."""
    return round(1 - 1 / min(max(traits.episode_length, 20), 500), 3) if traits.stepped else None


def _warmup_steps(settings: MaddpgSettings, traits: Traits) -> int | None:
    return min(max(10 * traits.episode_length, 1000), 10_000) if traits.stepped else None


def _is_long_and_continuous(traits: Traits) -> bool:
    """An actor seeks out a critic's errors between the actions tried, and over a long horizon
    these add up. Real rewards in the targets hold that down."""
    return traits.stepped and traits.continuous and traits.episode_length >= LONG


def _n_step(settings: MaddpgSettings, traits: Traits) -> int | None:
    return 5 if _is_long_and_continuous(traits) else None


def _n_step_decay(settings: MaddpgSettings, traits: Traits) -> bool | None:
    return False if _is_long_and_continuous(traits) else None


def _actor_norm(settings: MaddpgSettings, traits: Traits) -> bool | None:
    """A listener then heeds messages far more surely."""
    return None if traits.stepped else traits.has_messages


def _critic_pooling(settings: MaddpgSettings, traits: Traits) -> bool | None:
    is_one_team = settings.good_policy == "maddpg" and not settings.num_adversaries
    is_crowd = traits.alike_agents >= CROWD
    return None if traits.stepped else is_crowd and is_one_team and settings.can_pool


def _replay_size(settings: MaddpgSettings, traits: Traits) -> int:
    fits = REPLAY_BYTES // (4 * traits.observed_numbers)
    return min(max(fits, settings.update_every, settings.batch_size), settings.replay_size)


def _lstm_steps(settings: TeamSettings, traits: Traits) -> int | None:
    return settings.window_for(traits.episode_length) if settings.lstm and traits.stepped else None


def _batch_size(settings: MaddpgSettings, traits: Traits) -> int | None:
    """With --lstm, whole windows, and several."""
    if not (window := _lstm_steps(settings, traits)):
        return None
    return window * max(settings.batch_size // window, FEWEST_WINDOWS)


def _round_of_ppo(settings: PpoSettings, traits: Traits) -> int | None:
    """At least 100 rounds in a run, where that leaves each of them 200 steps.

    With --lstm a round has whole windows, so that these begin where episodes of their length do.
    """
    if not traits.stepped:
        return None
    steps = settings.num_steps or settings.num_episodes * traits.episode_length
    size = min(max(100 * (steps // 10_000), 200), settings.update_every)
    if window := _lstm_steps(settings, traits):
        size = max(size, window * settings.minibatches)
        size += -size % (window * settings.num_envs)
    return size


# By family and setting. A rule that gives None leaves the recipe's value.
RULES: dict[type[Settings], dict[str, Callable[[Any, Traits], Any]]] = {
    MaddpgSettings: {
        "gamma": _gamma,
        "warmup_steps": _warmup_steps,
        "n_step": _n_step,
        "n_step_decay": _n_step_decay,
        "actor_norm": _actor_norm,
        "critic_pooling": _critic_pooling,
        "replay_size": _replay_size,
        "lstm_steps": _lstm_steps,
        "batch_size": _batch_size,
    },
    PpoSettings: {"gamma": _gamma, "update_every": _round_of_ppo, "lstm_steps": _lstm_steps},
}
