"""At the end of a run on a user's own task: are the agents any better than random play?"""

from collections.abc import Collection

import numpy as np

from maddpg_tf.agents.trained import Trained
from maddpg_tf.analysis.episodes import play
from maddpg_tf.analysis.intervals import interval
from maddpg_tf.config.task import MAX_EPISODE_LEN
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.records import teams
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.errors import warn
from maddpg_tf.teams.policies import RandomPolicy

SHARE, FEWEST, MOST = 0.03, 8, 30  # episodes to play, as a share of those that were trained on
REMEDY = (
    "Train for longer. If that does not help, see what `maddpg-tf check` says of the environment, "
    "and try a lower --lr, another --gamma, or --team-reward where agents must cooperate."
)


def beside_random_play(trained: Trained, env: Env, log: EpisodeLog) -> list[str]:
    """Returns a line for each team that learned, and warns of any that is no better.

    Both play the same episodes. Where there are two teams, one at a time plays at random.
    """
    agents, settings = trained.config.agents, trained.config.settings
    count = int(np.clip(SHARE * log.episodes, FEWEST, MOST))
    if isinstance(env, SteppedEnv) and not env.episode_limit:  # a greedy policy may never end one
        usual = log.steps / max(log.episodes, 1)
        env.episode_limit = int(np.clip(10 * usual, 1000, MAX_EPISODE_LEN))
    greedy = trained.policies()

    def returns(at_random: Collection[int]) -> np.ndarray:
        policies = [RandomPolicy(agents[i]) if i in at_random else p for i, p in enumerate(greedy)]
        scores = play(env, policies, count, 2**31 + settings.seed, greedy=True).scores()
        return np.array([scores[f"return_agent_{i}"] for i in range(len(agents))])

    ours, lines = returns(()), []
    groups = {f"the {name} team": who for name, who in teams(agents).items()}
    if not groups and len(agents) > 1 and ours.any() and not ours.sum(0).any():  # a zero-sum game
        groups = {agents[0].name: [0]}
    for name, who in (groups or {"all agents together": list(range(len(agents)))}).items():
        if who[0] in trained.saved.sub_policies:
            learned, random = ours[who].sum(0), returns(who)[who].sum(0)
            lines.append(
                f"Greedy return of {name}: {learned.mean():,.2f}. Random play gets "
                f"{random.mean():,.2f} in the same {count} episodes."
            )
            if (gain := interval(learned - random)) and gain[0] <= 0:
                warn(f"The policy is not clearly better than random play. {lines[-1]} {REMEDY}")
    return lines
