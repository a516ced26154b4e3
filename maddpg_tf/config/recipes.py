"""The recipes: named sets of settings. Each is its differences from the defaults in settings.py."""

from typing import Any

# MADDPG's. The defaults are the `layer_norm` recipe.
RECIPES: dict[str, dict[str, Any]] = {
    "layer_norm": {},
    "openai": {
        "layer_norm": False,
        "critic_join": "first",
        "movement": "softmax",
        "output_init": 0.0,
        "copy_targets": False,
        "actor_lr": 1e-2,
        "critic_lr": 1e-2,
        "lr_decay": False,
        "tau": 0.01,
        "clip_norm": 0.5,
        "reward_deviation": 0.0,
        "current_actions": False,
        "batch_size": 1024,
        "updates_per_round": 1,
        "replay_size": 1_000_000,
    },
    "tutorial": {
        "good_policy": "random",
        "num_steps": 165_000,
        "max_episode_len": 500,
        "reset_outside_arena": True,
        "critic_observations": "own",
        "movement": "square",
        "logit_noise": 0.0,
        "action_noise": 0.15,
        "logit_penalty": 0.0,
        "actor_lr": 1e-4,
        "critic_lr": 1e-3,
        "lr_decay": False,
        "gamma": 0.9999,
        "tau": 0.01,
        "reward_deviation": 0.0,
        "current_actions": False,
        "batch_size": 32,
        "num_envs": 1,
        "update_every": 1,
        "updates_per_round": 1,
        "replay_size": 100_000,
        "warmup_steps": 5_000,
    },
    "fast": {
        "layer_norm": False,
        "critic_join": "first",
        "critic_lr": 5e-3,
        "gamma": 0.9,
        "tau": 0.5,
        "num_envs": 16,
        "update_every": 400,
        "updates_per_round": 4,
        "replay_size": 200_000,
        "warmup_steps": 10_000,
    },
}
# Where steps come from Python they cost more than updates do, so `fast` makes more of each step.
FAST_WHEN_STEPPED = {
    "num_episodes": 10_000,
    "gamma": 0.95,
    "tau": 0.05,
    "update_every": 50,
    "updates_per_round": 4,
    "warmup_steps": 2_000,
}

_MNIH = {"gamma": 0.99, "clip_norm": 40.0, "num_envs": 1}
_IMAGES = _MNIH | {
    "standardize_observations": False,
    "hidden_layers": 1,
    "activation": "relu",
    "reward_scale": 1.0,
}
# The asynchronous methods', one for each kind of task. `pixels` has the settings of Mnih et al.
ASYNCHRONOUS_RECIPES: dict[str, dict[str, Any]] = {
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
        **_IMAGES,
        "num_steps": 12_000_000,  # a step is four frames of Atari
        "lr": 7e-4,
        "num_units": 256,
        "lstm_cells": 256,
        "rollout_steps": 5,
        "rmsprop_epsilon": 0.1,
        "clip_rewards": True,
        "target_every": 10_000,
        "epsilon_steps": 1_000_000,
    },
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
