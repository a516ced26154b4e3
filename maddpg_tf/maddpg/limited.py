"""--at-most and --at-least: each limit's cost has critics of its own. See teams/limits.py."""

import tensorflow as tf

from maddpg_tf.core.records import Builders
from maddpg_tf.maddpg.algorithm import Maddpg
from maddpg_tf.maddpg.losses import td_target
from maddpg_tf.maddpg.replay import Replay
from maddpg_tf.teams.limits import Limits, OfLimit
from maddpg_tf.teams.rounds import Logged
from maddpg_tf.teams.stacked.forms import Joint
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.transitions import Transition

COST_DEVIATION = 0.3  # as the rewards have under the recipe fast


class Limited(Maddpg):
    """It goes before any variant, among the bases of a class."""

    limits: Limits

    def __init__(self, layout: Layout, builders: Builders, replay: Replay) -> None:
        super().__init__(layout, builders, replay)
        self.limits = Limits(layout)
        self.normalised["cost"] = lambda cost: self.limits.normaliser(cost)[:, None]
        self.cost_critics = [self.new_critics(layout, builders) for _ in self.settings.limits]
        self.networks += [self.limits]
        self.networks += [OfLimit(k, each) for k, each in enumerate(self.cost_critics)]

    def store(self, steps: Transition, ended: tf.Tensor) -> None:
        super().store(steps, ended)
        self.limits.normaliser.add(steps)

    def update(self, batch: Transition, uniform: tf.Tensor, left: tf.Tensor) -> Logged:
        """Each C_i(x, a_1, ..., a_N) learns y = c + γ C'_i(x', a'_1, ..., a'_N), as Q_i does."""
        next_actions, logged = self.next_actions(batch, uniform[0]), {}
        costs, discount = COST_DEVIATION * batch.cost, self.settings.gamma * batch.discount
        for k, (limit, critics) in enumerate(
            zip(self.settings.limits, self.cost_critics, strict=True)
        ):
            to_come = critics.q(critics.target()(batch.next_obs, next_actions))
            y = td_target(costs[k], discount, to_come)
            logged[f"cost_loss_{limit.column}"], _ = self.update_critics(critics, batch, y, left)
            critics.move_target()
        return super().update(batch, uniform, left) | logged

    def value_of_own_actions(self, batch: Transition, actions: Joint) -> tf.Tensor:
        """Q_i - Σ λ C_i"""
        q = self.critics.q(super().value_of_own_actions(batch, actions))
        costs = [each.q(each.current()(batch.obs, actions)) for each in self.cost_critics]
        return self.critics.output_for(self.limits.lagrangian(q, costs))
