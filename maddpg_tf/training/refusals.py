"""Refuses the settings that do not suit the opened task, before a run's folder is made."""

from typing import cast

import numpy as np

from maddpg_tf.config.factorised import FACTORISED, unequal_rewards
from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.config.settings import Settings
from maddpg_tf.config.teams import TeamSettings
from maddpg_tf.core.records import Config
from maddpg_tf.data.rewards import SAME_REWARD
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.envs.probing.trial import Trial
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.errors import UserError, flag
from maddpg_tf.networks.teams import Teams
from maddpg_tf.training.constraints import check_constrained


def check_task(settings: Settings, env: Env, trial: Trial | None = None) -> None:
    """A scenario on tensors has no `trial` of random play."""
    if settings.algorithm in FACTORISED:
        _check_factorised(cast(MaddpgSettings, settings), env, trial)
    if trial:
        check_constrained([each.metric for each in settings.constraints], trial.metrics)
    elif getattr(settings, "overlap", False):
        raise UserError(
            f"--overlap is for an environment that is stepped from Python. {settings.task} is "
            "compiled, so give --no-overlap."
        )
    elif getattr(settings, "group_size", 1) > 1:
        raise UserError(
            f"--episodes-per-seed is for your own environment. {settings.task} is compiled, so "
            "give --episodes-per-seed 1."
        )
    elif settings.constraints:
        raise UserError("--at-most and --at-least need an info. A scenario on tensors has none.")


def _check_factorised(settings: MaddpgSettings, env: Env, trial: Trial | None) -> None:
    """A scenario declares whether it shares its rewards. Elsewhere, random play shows it."""
    teams, name = Teams(env.agents, settings), f"--algorithm {settings.algorithm}"
    if "ddpg" in teams.policies:
        raise UserError(f"{name} has one critic for the team, so no agent's policy can be ddpg.")
    if not teams.team_mates.all():
        raise UserError(
            f"{name} trains one team, and {settings.task} has two. Fix the other one with "
            "--good-policy or --adv-policy, as random or as frozen."
        )
    if settings.algorithm == "qmix" and not teams.heads.kinds <= {"hard", ""}:
        raise UserError(
            f"{name} needs discrete choices, and {settings.task} has continuous actions. Use "
            "--algorithm facmac."
        )
    if settings.team_reward or len(teams.learners) == 1:
        return
    if trial:
        paid = np.ma.array(trial.step_rewards, mask=~trial.in_game)[:, teams.learners]
        is_shared = np.ma.allclose(paid.min(1), paid.max(1), rtol=SAME_REWARD, atol=0)
    else:
        is_shared = cast(TensorEnv, env).scenario.shared_reward and settings.summed_reward
    if not is_shared:
        raise unequal_rewards(settings.algorithm)


def refuse_unused_settings(config: Config) -> None:
    """They would do nothing in a new run. Saved runs that have them still open."""
    settings = config.settings
    for name in ("best_by", "eval_greedy"):
        if getattr(settings, name) and not settings.eval_every:
            raise UserError(f"{flag(name)} is for evaluations in training. Add --eval-every N.")
    if isinstance(settings, TeamSettings) and not settings.lstm:
        if settings.lstm_steps or settings.lstm_cells != TeamSettings.lstm_cells:
            raise UserError("--lstm-steps and --lstm-cells are for --lstm. Add that.")
    if not isinstance(settings, MaddpgSettings):
        return
    teams = Teams(config.agents, settings)
    sizes = {"good": settings.good_ensemble, "adv": settings.adv_ensemble}
    for side, size in sizes.items():
        policy = getattr(settings, f"{side}_policy")
        if policy in ("random", "frozen") and size > 1 and size not in teams.sub_policies:
            raise UserError(
                f"--{side}-ensemble {size} would do nothing: that team is {policy}, and only a "
                f"team that learns has sub-policies. Give --{side}-ensemble 1."
            )
    if settings.algorithm != "m3ddpg" and settings.minimax_step != MaddpgSettings.minimax_step:
        raise UserError("--minimax-step is for --algorithm m3ddpg.")
    if settings.td_lambda < 1 and settings.n_step == 1 and settings.algorithm != "qmix":
        raise UserError("--td-lambda needs an --n-step above 1.")
    sees_others = any(len(teams.view(k).acting) > 1 for k in range(len(teams.learners)))
    if settings.infer_policies and len(teams.agents) > 1 and not sees_others:
        raise UserError(
            "--infer-policies would do nothing: no critic here takes another agent's action. It "
            "needs two agents that learn, and one with a MADDPG critic."
        )
