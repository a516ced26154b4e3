"""The settings that say what is played, and how a user's environment is read."""

import dataclasses
from typing import Any

from maddpg_tf.config.actions import read_bounds, read_sizes
from maddpg_tf.config.fields import setting

MAX_AGENTS = 100
MAX_EPISODE_LEN = 100_000
RELEASED = (
    "simple", "simple_adversary", "simple_crypto", "simple_push", "simple_reference",
    "simple_speaker_listener", "simple_spread", "simple_tag", "simple_world_comm",
)  # fmt: skip
BUILT_IN = (*RELEASED, "ensemble_adversary", "ensemble_push", "ensemble_tag")
IN_MEMORY = "<python>"  # begins the saved name of an environment or function given as an object
TASK = ("scenario", "env", "options", "max_episode_len")  # what is played, not how it is learned


@dataclasses.dataclass(frozen=True)
class Task:
    """The task"""

    scenario: str = setting("simple", "A built-in scenario's name, or a scenario's .py file.")
    env: str | None = setting(
        None, "Your environment instead: module:callable, file.py:callable or a Gymnasium id."
    )
    options: dict[str, Any] = setting(
        {}, "Keyword options of the scenario or environment, as in num_agents=6. May be repeated."
    )
    max_episode_len: int | None = setting(
        None,
        "Steps after which an episode is cut. Unset: 25 in a scenario, never in an --env.",
        1,
        MAX_EPISODE_LEN,
    )
    num_adversaries: int | None = setting(
        None, "How many leading agents get --adv-policy. Unset: the scenario's adversaries.", 0
    )
    reset_outside_arena: bool = setting(
        False, "Cut a scenario's episode when an agent that learns leaves [-1, 1]²."
    )
    done_is_timeout: bool = setting(
        False, "Your environment's done means that time ran out, so learning looks past it."
    )
    action_size: str | int | None = setting(
        None,
        "Numbers in each agent's action, if your environment does not declare it. By agent: 1,2.",
        read=read_sizes,
    )
    action_bounds: str | None = setting(
        None,
        "low,high of actions that declare none. By dimension: 0,90,-1,1. By agent: 0,90/-1,1.",
        read=read_bounds,
    )
    action_space: str = setting(
        "auto",
        "What your environment's one action_space describes: its single agent, all agents' joint "
        "action, or each agent's. Older runs have legacy.",
        choices=("auto", "single", "joint", "each", "legacy"),
    )
    action_masks: bool = setting(True, "Obey the legal-action masks that your environment gives.")
    discrete_actions: str = setting(
        "auto",
        "How your environment's step() takes a Discrete action.",
        choices=("auto", "integer", "vector"),
    )
    standardize_observations: bool = setting(
        True, "Standardise your environment's observations, by statistics of random play."
    )

    @property
    def task(self) -> str:
        """The scenario or environment, by name."""
        return self.env or self.scenario

    @property
    def is_the_users_task(self) -> bool:
        return self.task not in BUILT_IN

    @property
    def episode_limit(self) -> int | None:
        return self.max_episode_len or (None if self.env else 25)
