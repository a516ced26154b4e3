"""MADDPG: Algorithm 1 of Lowe et al. 2017, from top to bottom.

All agents are handled at once, so the paper's "for agent i = 1 to N" is a leading axis:
observations are [agents, features, batch], actions [learners, slots, batch], and rewards and
values [learners, batch]. Random numbers come in as tensors of uniform draws.

A variant is a subclass. It changes where the next actions come from (`next_actions`), how the
critics give a value (`next_value`, `value_of_own_actions`), or the `losses`. See matd3.py
and m3ddpg.py.
"""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.records import Builders
from maddpg_tf.maddpg.exploration import penalty, spread_of
from maddpg_tf.maddpg.inference import InferredPolicies
from maddpg_tf.maddpg.n_step import n_step_transitions
from maddpg_tf.maddpg.normaliser import RewardNormaliser
from maddpg_tf.maddpg.priorities import PrioritisedReplay
from maddpg_tf.maddpg.replay import Replay
from maddpg_tf.maddpg.targets import ActorsWithTargets, NetworkWithTarget
from maddpg_tf.maddpg.twists import Losses
from maddpg_tf.maddpg.update_round import UpdateRound
from maddpg_tf.teams.acting import Acted, Carry, Draws, Networks, Spread, act
from maddpg_tf.teams.distributions import Distribution, scale_of, standard_noise
from maddpg_tf.teams.heads import Array
from maddpg_tf.teams.rounds import Logged, Player, Round, Saved
from maddpg_tf.teams.stacked.forms import Joint
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.transitions import Transition, mean_where_present


class Maddpg:
    def __init__(self, layout: Layout[MaddpgSettings], builders: Builders, replay: Replay) -> None:
        self.settings, self.heads = layout.settings, layout.heads
        self.team_mates = layout.team_mates
        self.losses = Losses(builders)  # those of losses.py, unless the user gives others
        self.actors = ActorsWithTargets("actor", layout, builders, layout.sub_policies)  # μ and μ'
        self.critics = NetworkWithTarget("critic", layout, builders)  # Q and Q'
        self.networks: list[Saved] = [self.actors, self.critics]
        self.inferred = None
        if self.settings.infer_policies:  # section 4.2
            self.inferred = InferredPolicies(layout, builders)
            self.networks.append(self.inferred)
        self.replay = replay  # D
        self.reward_normaliser = RewardNormaliser(layout)
        self.stored = 0  # steps since the replay was empty
        self.update_round = UpdateRound(self.sample_and_update, layout)

    # For each episode, and each step in it

    def train(self, player: Player, log: EpisodeLog, rng: np.random.Generator) -> Iterator[Round]:
        """The paper updates after every 100 steps, so steps come in rounds of --update-every."""
        settings = self.settings
        while log.fraction < 1:
            left = 1 - log.fraction  # of the run. The rates and the noise may fall with it
            # The player calls `select_actions`, executes them, sees r and x', and calls `store`.
            played = player.play(rng, left)
            self.stored += played.ended.size
            logged = {}
            if self.stored % settings.update_every == 0 and self.stored >= settings.warmup:
                logged = self.update_round(rng, left)  # which calls `sample_and_update`
            yield Round(played, logged)

    def exploration(self, left: tf.Tensor) -> Spread:
        """N, the random process for exploration."""
        return spread_of(self.heads, self.settings, left)

    def select_actions(self, actors: Networks, carry: Carry, obs: Array, draws: Draws) -> Acted:
        """a_i = μ_i(o_i) + N, for each agent i. A user's environment gives NumPy's arrays here."""
        return act(actors, carry, obs, draws)

    def store(self, steps: Transition, ended: tf.Tensor) -> None:
        """Store (x, a, r, x') in the replay D."""
        if self.settings.team_reward:
            steps = steps._replace(reward=self.team_mates @ steps.reward)
        self.replay.add(steps, ended)
        self.reward_normaliser.add(steps)

    # For each agent

    def sample_and_update(self, bits: tf.Tensor, uniform: tf.Tensor, left: tf.Tensor) -> Logged:
        """Sample a random minibatch of S transitions from D, and learn from it."""
        settings, rows = self.settings, self.replay.draw(bits)
        batch = n_step_transitions(  # the paper's has n = 1
            self.replay, rows, settings.n_step, settings.gamma, self.reward_normaliser
        )
        if isinstance(self.replay, PrioritisedReplay):
            batch = batch._replace(importance=self.replay.importance(rows, left))
            q = self.critics.current()(batch.obs, Joint(batch.action))
            errors = q - self.td_target(batch, uniform[0])  # XLA merges these with the update's
            self.replay.reprioritise(rows, errors, batch.present, settings.prioritised_replay)
        inferring = {}
        if self.inferred:
            inferring = self.inferred.update(self.replay.latest(settings.batch_size), left)
        return self.update(batch, uniform, left) | inferring | self.losses.take_logged()

    def update(self, batch: Transition, uniform: tf.Tensor, left: tf.Tensor) -> Logged:
        """`uniform` holds two draws per action: one for the target and one for the actor loss."""
        y = self.td_target(batch, uniform[0])
        critic_loss, mean_q = self.update_critics(self.critics, batch, y, left)
        actor_loss = self.update_actors(batch, uniform[1], left)
        self.update_targets()
        return {"critic_loss": critic_loss, "actor_loss": actor_loss, "mean_q": mean_q}

    def td_target(self, batch: Transition, uniform: tf.Tensor) -> tf.Tensor:
        """Set y = r_i + γ Q'_i(x', a'_1, ..., a'_N)."""
        next_q = self.next_value(batch, self.next_actions(batch, uniform))
        discount = self.settings.gamma * batch.discount
        return tf.stop_gradient(self.losses.td_target(batch, discount=discount, next_q=next_q))

    def next_actions(self, batch: Transition, uniform: tf.Tensor) -> Joint:
        """a'_k = μ'_k(o'_k). With inferred policies, the others' come from those (eq. 8)."""

        def by(actors: ActorsWithTargets) -> tf.Tensor:
            logits = actors.target()(batch.next_obs, batch.sub_policy)
            actions = self.sample(logits, uniform)
            return actions * batch.next_acting[:, None]

        if self.inferred:
            return Joint(everyone=by(self.inferred), own=by(self.actors))
        return Joint(everyone=by(self.actors))

    def next_value(self, batch: Transition, next_actions: Joint) -> tf.Tensor:
        """Q'_i(x', a'_1, ..., a'_N)"""
        return self.critics.target()(batch.next_obs, next_actions)

    def update_critics(
        self, critics: NetworkWithTarget, batch: Transition, y: tf.Tensor, left: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Update the critic by minimising the mean of (y - Q_i(x, a_1, ..., a_N))² (eq. 6)."""
        critic = critics.current()
        with tf.GradientTape() as tape:
            tape.watch(critic.weights)
            q = critic(batch.obs, Joint(batch.action))
            costs = self.losses.critic_loss(batch, q=q, y=y)
            costs = costs if batch.importance is None else batch.importance * costs
            loss = mean_where_present(costs, batch.present)
            loss += critic.regularisation(batch.obs, Joint(batch.action))
        gradients = tape.gradient(loss, critic.weights, unconnected_gradients="zero")
        critics.descend(gradients, self.settings.critic_rate(left))
        return loss, mean_where_present(q, batch.present)

    def update_actors(self, batch: Transition, uniform: tf.Tensor, left: tf.Tensor) -> tf.Tensor:
        """Update the actor along ∇μ_i(o_i) ∇Q_i(x, a_1, ..., a_N), at a_i = μ_i(o_i) (eq. 5)."""
        policy = self.actors.current()
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(policy.weights)
            logits = policy(batch.obs, batch.sub_policy)
            own = self.sample(logits, uniform)
            q = self.value_of_own_actions(batch, Joint(self.others(batch, own, uniform), own))
            extra = penalty(self.heads, logits, self.settings, left)
            costs = self.losses.actor_loss(batch, q=q, penalty=extra, own_action=own)
            loss = mean_where_present(costs, batch.acting) + policy.regularisation(batch.obs)
        gradients = tape.gradient(loss, policy.weights, unconnected_gradients="zero")
        self.actors.descend(gradients, self.settings.actor_rate(left))
        return loss

    def others(self, batch: Transition, current: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        """The paper takes the other agents' actions from D. --current-actions asks their actors."""
        if not self.settings.current_actions:
            return batch.action
        if self.inferred:
            logits = self.inferred.current()(batch.obs)
            current = self.sample(logits, uniform)
        return tf.stop_gradient(current * batch.acting[:, None])

    def value_of_own_actions(self, batch: Transition, actions: Joint) -> tf.Tensor:
        """Q_i(x, a_1, ..., μ_i(o_i), ..., a_N), under the critic that has just been updated."""
        return self.critics.current()(batch.obs, actions)

    def sample(self, logits: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        """μ(o) in an update. As in the released code it has noise, and the gradient passes it."""
        scale = scale_of(self.heads, self.settings.noise_in_updates)
        return Distribution(self.heads, logits, scale).sample(standard_noise(self.heads, uniform))

    def update_targets(self) -> None:
        """θ'_i ← τ θ_i + (1 - τ) θ'_i"""
        self.actors.move_target()
        self.critics.move_target()
