"""The few settings that depend on the task. Nothing here may differ between a study's seeds."""

from typing import Any, NamedTuple

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.config.ppo import PpoSettings
from maddpg_tf.config.settings import Settings

CROWD = 6  # agents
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
    fitted: dict[str, Any] = {}
    if settings.recipe != "fast":
        return fitted
    if traits.stepped:  # the discount looks ahead over an episode
        fitted["gamma"] = round(1 - 1 / min(max(traits.episode_length, 20), 500), 3)
    if isinstance(settings, PpoSettings) and traits.stepped:
        # At least 100 rounds in a run, where that leaves each of them 200 steps.
        steps = settings.num_steps or settings.num_episodes * traits.episode_length
        fitted["update_every"] = min(max(100 * (steps // 10_000), 200), settings.update_every)
    if not isinstance(settings, MaddpgSettings):
        return fitted
    if traits.stepped:
        fitted["warmup_steps"] = min(max(10 * traits.episode_length, 1000), 10_000)
    else:
        fitted["actor_norm"] = traits.has_messages  # a listener then heeds them far more surely
        fitted["critic_pooling"] = traits.alike_agents >= CROWD and _can_pool(settings)
    fits = max(
        REPLAY_BYTES // (4 * traits.observed_numbers), settings.update_every, settings.batch_size
    )
    return fitted | {"replay_size": min(fits, settings.replay_size)}


def _can_pool(settings: MaddpgSettings) -> bool:
    is_one_team = settings.good_policy == "maddpg" and not settings.num_adversaries
    return settings.can_pool and is_one_team
