"""Cross-play: teams from different runs in one game."""

import os
from pathlib import Path

from maddpg_tf.errors import UserError
from maddpg_tf.maddpg.policies import FixedPolicy, RandomPolicy
from maddpg_tf.settings import RANDOM
from maddpg_tf.trained import Trained, load_trained, task_of

Team = Trained | str | os.PathLike[str] | None  # None for the home run's own


def line_up(home: Trained, adversaries: Team, good: Team) -> list[FixedPolicy]:
    """Each agent's policy, for the task that `home` was trained on."""
    agents, settings = home.config.agents, home.config.settings
    is_adversary = [agent.adversary for agent in agents]
    if not any(is_adversary):
        is_adversary = home.layout.on_adversary_side
    if adversaries is not None and not any(is_adversary):
        raise UserError(f"{settings.task} has no adversaries, so there is no cross-play.")
    policies: dict[int, FixedPolicy] = {}
    for side, team in ((True, adversaries), (False, good)):
        members = [i for i in range(len(agents)) if is_adversary[i] == side]
        if team == RANDOM:
            policies |= {i: RandomPolicy(agents[i]) for i in members}
            continue
        if isinstance(team, str | os.PathLike):
            team = load_trained(Path(team).expanduser(), task_of(settings))
        (team or home).check_fits(agents, settings.task)
        policies |= {i: (team or home).policy(i) for i in members}
    return [policies[i] for i in range(len(agents))]
