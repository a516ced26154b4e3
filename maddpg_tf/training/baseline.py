"""The user's rule as a run's baseline: its return while the run goes on, and the gap at the end."""

import numpy as np

from maddpg_tf.config.names import Rule, name_of_rule
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.numbers import to_digits_of
from maddpg_tf.core.records import Arrays
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.errors import warn
from maddpg_tf.evaluation.cross_play import in_place_of_learners
from maddpg_tf.evaluation.episodes import means
from maddpg_tf.evaluation.intervals import Estimate, difference, estimate
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.training.scoring import OWN_SEEDS, Scorer

SHARE, FEWEST, MOST = 0.05, 10, 200  # episodes to play, as a share of the run's
LOSES = "The agents do clearly worse than {name}. Start from it with --init-from, or train longer."


class Baseline:
    """Making one plays the rule, in the place of the agents that learn."""

    def __init__(self, rule: Rule, trained: Trained, env: Env, log: EpisodeLog) -> None:
        self.rule, self.name, settings = rule, name_of_rule(rule), trained.config.settings
        what = f"The comparison with {self.name}"
        self._play = Scorer(env, log, 3 * OWN_SEEDS, settings.plays_greedily, what)
        episodes = settings.num_episodes
        if settings.num_steps:
            self._of_rule(trained, 2)
            length = np.mean(self._play.lengths or settings.episode_limit or 1)
            episodes = int(settings.num_steps / length)
        self.count = int(np.clip(SHARE * episodes, FEWEST, MOST))
        self.scores = self._of_rule(trained, self.count)
        self.means = means(self.scores)

    def level(self, _: object, column: str) -> Estimate:
        """For the run's curve."""
        return estimate(self.scores[column]) if column in self.scores else Estimate(np.nan)

    def closing_line(self, trained: Trained) -> str:
        """It also warns, if the agents clearly lose to a rule that keeps the limits."""
        ranking, metric = trained.ranking, trained.ranking.metric
        ours = self._play(trained.policies(), self.count)
        theirs = self._of_rule(trained, self.count)
        unknown = np.full(self.count, np.nan)
        both = [each.get(metric, unknown) for each in (ours, theirs)]
        gap, half = difference(*(each[None] for each in both))
        lead, is_fair = ranking.sign * gap, not ranking.excess(means(theirs))
        outcome = "beat" if lead > half else "lose to" if -lead > half else "draw with"
        shown = to_digits_of(
            half, *(float(np.nanmean(x)) for x in both), gap, gap - half, gap + half
        )
        line = (
            f"The agents {outcome} {self.name}: {metric} is {shown[0]} against {shown[1]} in the "
            f"same {self.count} episodes. The difference is {shown[2]} (95% interval {shown[3]} to "
            f"{shown[4]}).{'' if is_fair else ' The rule breaks a constraint.'}"
        )
        if is_fair and -lead > half:
            warn(LOSES.format(name=self.name))
        return line

    def _of_rule(self, trained: Trained, count: int) -> Arrays:
        return self._play(in_place_of_learners(trained, self.rule, self._play.env.agents), count)
