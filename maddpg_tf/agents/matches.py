"""Cross-play: teams from different runs in one game."""

import os
from pathlib import Path

from maddpg_tf.agents.trained import Trained, load_trained, task_of
from maddpg_tf.config.settings import RANDOM
from maddpg_tf.core.protocols import Policy
from maddpg_tf.errors import UserError
from maddpg_tf.maddpg.policies import RandomPolicy

Team = Trained | str | os.PathLike[str] | None  # None for the home run's own


def team_of(home: Trained, team: Team) -> Trained | str:
    """Loaded, and checked against the task that `home` was trained on; or "random"."""
    if team == RANDOM:
        return RANDOM
    if isinstance(team, str | os.PathLike):
        team = load_trained(Path(team).expanduser(), task_of(home.config.settings))
    (team or home).check_fits(home.config.agents, home.config.settings.task)
    return team or home


def line_up(home: Trained, adversaries: Team, good: Team) -> list[Policy]:
    """Each agent's policy."""
    if adversaries is not None and not any(home.adversaries):
        raise UserError(
            f"{home.config.settings.task} has no adversaries, so there is no cross-play."
        )
    teams = team_of(home, good), team_of(home, adversaries)
    return [
        RandomPolicy(agent) if isinstance(team := teams[side], str) else team.policy(i)
        for i, (agent, side) in enumerate(zip(home.config.agents, home.adversaries, strict=True))
    ]
