"""Vectorised environments. Their rows are copies of a game, and would be taken for agents."""

from collections.abc import Mapping
from typing import Any

from maddpg_tf.envs.loading.calling import attribute
from maddpg_tf.errors import UserError

CLASSES = ("VectorEnv", "BaseVectorEnv", "BatchMultiAgentEnv")  # Gymnasium's, Tianshou's, MPE's
COUNTS = ("num_envs", "n_envs", "env_num")


def refuse_vectorised(env: Any, obs: Any) -> None:
    """`obs` is from a reset. Some single games keep a trainer's `num_envs` among their settings."""
    counts = {name: n for name in COUNTS if (n := attribute(env, name)) is not None}
    is_named = any(base.__name__ in CLASSES for base in type(env).__mro__)
    is_vec_env = hasattr(env, "step_wait")  # as in Baselines and all that derive from it
    if is_named or is_vec_env or any(n != 1 and _has_rows(obs, n) for n in counts.values()):
        count = "".join(f", with {name} = {n}" for name, n in counts.items())
        raise UserError(
            f"{type(env).__name__} is a vectorised environment{count}. Give --env a single copy of "
            "the game, and --num-envs N to play several. If its rows are really the agents of one "
            "game, give --interface plain."
        )


def _has_rows(obs: Any, count: Any) -> bool:
    """Whether it has that many rows, or each of its members has."""
    if isinstance(obs, Mapping):
        return all(_has_rows(each, count) for each in obs.values())
    if isinstance(obs, list | tuple):
        return len(obs) == count or all(_has_rows(each, count) for each in obs)
    shape: tuple[int, ...] = getattr(obs, "shape", ())
    return len(shape) > 1 and shape[0] == count
