"""MADDPG's agents as a checkpoint holds them."""

from typing import cast

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.maddpg.exploration import spread_of
from maddpg_tf.teams.acting import Spread
from maddpg_tf.teams.heads import Heads
from maddpg_tf.teams.saved import SavedTeams

RUN_LEFT = "run_left"


class SavedAgents(SavedTeams):
    def spread(self, agent: int, heads: Heads) -> Spread:
        settings = cast(MaddpgSettings, self.teams.settings)
        return spread_of(heads, settings, float(self.arrays.get(RUN_LEFT, 1)))
