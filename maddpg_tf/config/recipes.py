"""MADDPG's recipes. Each lists its differences from the defaults in maddpg.py."""

from typing import Any

from maddpg_tf.config.settings import Recording, Traits, rate_for_a_curve

RECIPES: dict[str, dict[str, Any]] = {
    "layer_norm": {},  # the defaults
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
        "critic_state": False,
        "hard_choices": False,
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
        "critic_state": False,
        "hard_choices": False,
    },
    "fast": {
        "layer_norm": False,
        "critic_join": "first",
        "critic_lr": 5e-3,
        "gamma": 0.9,
        "update_noise": 0.1,
        "final_noise": 0.1,
        "n_step": 3,
        "message_bonus": 0.1,
        "tau": 0.5,
        "num_envs": 16,
        "update_every": 400,
        "updates_per_round": 6,
        "replay_size": 200_000,
        "warmup_steps": 10_000,
    },
}
# Where steps come from Python they cost more than updates do, so `fast` makes more of each step.
FAST_WHEN_STEPPED = {
    "num_episodes": 10_000,
    "logit_noise": 0.7,
    "final_noise": 0.15,
    "update_noise": 0.2,
    "tau": 0.05,
    "update_every": 50,
}
# These keep a tanh from sticking at a bound early. They would keep a discrete choice near uniform.
FAST_WHEN_CONTINUOUS = {"layer_norm": True, "logit_penalty": 1e-2, "actor_lr": 1e-3}
CROWD = 6  # agents
REPLAY_BYTES = 1_500_000_000


def fitted_when_stepped(traits: Traits, chosen: dict[str, Any]) -> dict[str, Any]:
    """What `fast` takes from the kind of action, and the length of an episode and of the run."""
    fitted: dict[str, Any] = {
        "gamma": traits.gamma,
        "warmup_steps": min(max(10 * round(traits.episode_length), 1000), 10_000),
        # About 16,000 updates in a run, since a short run has few steps to learn from.
        "updates_per_round": min(max(round(800_000 / traits.steps_of(chosen)), 4), 16),
    }
    if traits.continuous:
        fitted |= FAST_WHEN_CONTINUOUS
    if fitted["updates_per_round"] == 16 or not traits.has_consequences:
        fitted["n_step"] = 1  # values spread fast enough, and later steps' exploration adds noise
    if not traits.has_consequences:
        fitted["layer_norm"] = False  # the norm is there to steady bootstrapping
    if not chosen.get("num_steps"):
        fitted["save_rate"] = rate_for_a_curve(chosen, Recording.save_rate)
    return fitted


def is_a_crowd(traits: Traits, given: dict[str, Any]) -> bool:
    """Whether `fast` pools. It takes one team of many alike agents, which share stock networks."""
    usual = {"good_policy": "maddpg", "critic_observations": "all", "critic": None}
    return (
        traits.alike_agents >= CROWD
        and given.get("share_parameters", False)
        and given.get("algorithm", "maddpg") in ("maddpg", "matd3")
        and not given.get("num_adversaries")
        and all(given.get(name, value) == value for name, value in usual.items())
    )


def replay_that_fits(traits: Traits, chosen: dict[str, Any]) -> dict[str, int]:
    """With many agents or large observations, `fast` keeps fewer steps."""
    fits = REPLAY_BYTES // (4 * traits.observed_numbers)
    if fits >= RECIPES["fast"]["replay_size"]:
        return {}
    return {"replay_size": max(fits, chosen["update_every"], chosen.get("batch_size", 256))}
