"""The settings of the asynchronous methods, and a recipe for each kind of task."""

import dataclasses
from typing import Any

from maddpg_tf.config.applying import learns_q
from maddpg_tf.config.fields import setting
from maddpg_tf.config.settings import Entropy, Settings
from maddpg_tf.errors import UserError

LEAST_PIXELS = 36  # the paper's convolutions need 20, and lose too much of fewer than this
ONE_COPY = "--num-envs is for scenarios on tensors. Give more --workers instead."


@dataclasses.dataclass(frozen=True)
class Workers:
    """The asynchronous methods"""

    workers: int = setting(2, "Actor-learners, each a process with its own environment.", 1, 64)
    rollout_steps: int = setting(20, "A worker's steps between its updates, at most.", 1, 200)
    hidden_layers: int = setting(2, "Dense hidden layers, after any convolutions.", 1, 8)
    activation: str = setting("tanh", "Of those layers.", choices=("relu", "tanh"))
    target_every: int = setting(
        500, "Steps between copies to the target network.", 1, applies=learns_q
    )
    epsilon_steps: int = setting(
        30_000, "Steps over which each worker's ε falls from 1.", 1, applies=learns_q
    )
    rmsprop_epsilon: float = setting(1e-5, "Added inside RMSProp's square root.", 1e-20)
    reward_scale: float = setting(0.1, "Learn from rewards multiplied by this.", 1e-20)
    clip_rewards: bool = setting(False, "Learn from rewards clipped to [-1, 1].")


_MNIH = {"gamma": 0.99, "clip_norm": 40.0, "num_envs": 1, "lstm_cells": 128}
_IMAGES = _MNIH | {
    "standardize_observations": False,
    "hidden_layers": 1,
    "activation": "relu",
    "reward_scale": 1.0,
}
_ATARI = _IMAGES | {
    "num_steps": 12_000_000,  # a step is four frames
    "lr": 7e-4,
    "num_units": 256,
    "lstm_cells": 256,
    "rollout_steps": 5,
    "rmsprop_epsilon": 0.1,
    "clip_rewards": True,
    "target_every": 10_000,
    "epsilon_steps": 1_000_000,
}
RECIPES: dict[str, dict[str, Any]] = {
    "vectors": _MNIH | {"num_steps": 200_000, "lr": 1e-3},
    "continuous": {
        **_MNIH,
        "num_steps": 300_000,
        "lr": 1e-3,
        "num_units": 200,
        "hidden_layers": 1,
        "activation": "relu",
        "entropy_weight": 0.01,  # with the paper's 1e-4 the variance collapses on Pendulum
        "gamma": 0.95,
    },
    "grids": {
        **_IMAGES,
        "num_steps": 1_000_000,
        "lr": 1e-3,
        "num_units": 128,
        "target_every": 1_000,
        "epsilon_steps": 100_000,
    },
    "pixels": {
        **_ATARI,
        "standardize_observations": True,  # which takes the background away
        "lr": 3e-4,
        "rollout_steps": 20,
        "rmsprop_epsilon": 1e-3,
    },
    "mnih": _ATARI,
    "particles": {
        **_MNIH,
        "lr": 3e-3,
        "gamma": 0.95,
        "num_envs": 16,
        "rollout_steps": 5,
        "target_every": 4_000,
        "epsilon_steps": 200_000,
    },
}


@dataclasses.dataclass(frozen=True)
class AsynchronousSettings(Workers, Entropy, Settings):
    family = "asynchronous"
    algorithms = ("a3c", "n_step_q", "one_step_q", "one_step_sarsa")
    recipes = RECIPES

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reset_outside_arena:
            raise UserError(
                f"--reset-outside-arena is not a setting of --algorithm {self.algorithm}."
            )
        if self.entities:
            raise UserError(f"--entities is not a setting of --algorithm {self.algorithm}.")
        if self.actor_lr != self.critic_lr:
            raise UserError(f"--algorithm {self.algorithm} has one learning rate. Give --lr.")
        if self.num_envs > 1 and self.env:
            raise UserError(ONE_COPY)
        if self.lstm and self.algorithm != "a3c":
            raise UserError("Of the asynchronous methods only a3c takes --lstm, as in Mnih et al.")

    @property
    def cores(self) -> int:
        return self.workers
