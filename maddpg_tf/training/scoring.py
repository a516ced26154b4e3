"""The episodes that a run plays beside those of training, to judge its policies or a rule."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator, Sequence

from maddpg_tf.config.cases import Case
from maddpg_tf.config.task import MAX_EPISODE_LEN
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.protocols import Policy
from maddpg_tf.core.records import Arrays
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.envs.python import PythonEnv, globals_kept
from maddpg_tf.evaluation.episodes import Episodes, play
from maddpg_tf.evaluation.progress import counting

OWN_SEEDS = 2**31  # is added to the run's seed, so that `evaluate --seed` never plays its episodes
SHORTEST_CUT = 1000  # steps


@dataclasses.dataclass
class Scorer:
    """All policies meet the same episodes, and training goes on as if none had been played."""

    env: Env
    log: EpisodeLog
    offset: int  # a multiple of OWN_SEEDS. Scorers with different ones play different episodes
    greedy: bool
    what: str = "The evaluation"  # in its lines of progress
    cases: Sequence[Case] = ()
    longest: int = 0  # the steps of the longest episode that is known

    def episodes(self, policies: Sequence[Policy], count: int, seed: int | None = None) -> Episodes:
        """`seed` stands in for the run's."""
        seed = self.offset + (self.log.settings.seed if seed is None else seed)
        return play(self.env, policies, count, seed, self.greedy, self.cases)

    def __call__(self, policies: Sequence[Policy], count: int, seed: int | None = None) -> Arrays:
        """Their scores. It also sets `lengths`, and `cut` to the step at which any were cut."""
        episodes = self.episodes(policies, count, seed)
        with globals_kept(), self._cutting() as limit, counting(self.what, count):
            scores = episodes.scores()
        self.lengths, self.cut = episodes.lengths, limit if episodes.cut else None
        return scores

    @contextlib.contextmanager
    def _cutting(self) -> Iterator[int | None]:
        """Meanwhile a task that has no limit of its own is cut, at the step that this gives.

        A policy that has learned never to fail may never end an episode. The cut lies well past the
        usual length in training, and past the `longest`. It is a power of ten, so that a run's
        evaluations nearly all have the same.
        """
        if not isinstance(self.env, PythonEnv) or self.env.own_limit:
            yield None
            return
        usual = max(self.log.steps / max(self.log.episodes, 1), self.longest)
        cut = 10 ** math.ceil(math.log10(max(5 * usual, SHORTEST_CUT)))
        self.env.episode_limit = min(cut, MAX_EPISODE_LEN)
        try:
            yield self.env.episode_limit
        finally:
            self.env.episode_limit = None
