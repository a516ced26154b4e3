"""One agent's part of an actor-learner: it acts, and applies gradients to the shared weights."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from maddpg_tf.acting.act import Carry, Draws, act
from maddpg_tf.acting.distributions import Distribution, standard_noise
from maddpg_tf.asynchronous.heads import Policy
from maddpg_tf.asynchronous.losses import Rollout, actor_critic_terms, q_terms
from maddpg_tf.asynchronous.memory import as_tensor, zeros
from maddpg_tf.asynchronous.networks import build_network
from maddpg_tf.asynchronous.replica import Replica, unrolled
from maddpg_tf.config.asynchronous import AsynchronousSettings
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.system.compiling import Compiled

DECAY = 0.99  # α in eq. S2
BLOCK = 2**15  # weights that stay in the processor's cache through a whole update
AHEAD = 100  # steps whose noise is drawn at once, which is quicker


def rmsprop(
    weights: np.ndarray, mean_square: np.ndarray, gradient: np.ndarray, rate: float, epsilon: float
) -> None:
    """Eqs. S2 and S3, in place. Other workers may be writing to the same arrays."""
    if len(weights) > BLOCK:
        for start in range(0, len(weights), BLOCK):
            part = slice(start, start + BLOCK)
            rmsprop(weights[part], mean_square[part], gradient[part], rate, epsilon)
        return
    work = np.square(gradient)
    work += 1e-30  # or g decays into denormal numbers, on which some processors crawl
    work *= 1 - DECAY
    work += DECAY * mean_square
    mean_square[:] = work
    work += epsilon
    np.divide(gradient, np.sqrt(work, out=work), out=work)
    work *= rate
    weights -= work


class Learner:
    def __init__(
        self,
        agents: tuple[AgentSpec, ...],
        i: int,
        settings: AsynchronousSettings,
        shared: list[np.ndarray],
        envs: int,
        rng: np.random.Generator,
    ) -> None:
        self.model = model = build_network(agents, i, settings)
        self.policy, self.settings = Policy(agents[i], settings), settings
        self.sees = np.s_[:, i, : agents[i].observation_size]  # of all agents' observations
        self._draws = self._drawn(envs, rng)
        self.weights, self.target, self.mean_square = shared
        # The one-step methods act with θ itself, and the others with a copy of it, θ′.
        is_one_step = settings.algorithm.startswith("one_step")
        self.own = self.weights if is_one_step else zeros(len(self.weights))
        self.replica = Replica(model, self.own, envs)
        time, (obs, memory) = settings.rollout_steps, (each.shape[1] for each in model.inputs)
        self.rollout = Rollout(
            zeros(time + 1, envs, obs),
            zeros(time + 1, self.policy.heads.size, envs),
            reward=zeros(time, envs),
            discount=zeros(time, envs),
            present=zeros(time, envs),
            acting=zeros(time, envs),
            memory=zeros(envs, memory),
        )
        self.carry = Carry(memory=zeros(envs, memory))
        self._inputs = [as_tensor(array) for array in (self.own, self.target, *self.rollout)]
        self._gradient = Compiled(
            lambda own, target, *steps: self.gradient(own, target, Rollout(*steps))
        )

    def begin_rollout(self) -> None:
        if self.own is not self.weights:
            self.own[:] = self.weights
        self.rollout.present[:] = 0
        self.rollout.memory[:] = self.carry.memory

    def choose(self, obs: np.ndarray, epsilon: float) -> np.ndarray:
        """From [envs, agents, size] to [envs, slots, 1]."""

        def networks(obs: np.ndarray, carry: Carry) -> tuple[Distribution, Carry]:
            outputs, memory = self.replica(obs, carry.memory)
            return self.policy(outputs[..., None], obs[..., None], epsilon), Carry(memory=memory)

        action, self.carry, _ = act(networks, self.carry, obs[self.sees], next(self._draws))
        return action

    def _drawn(self, envs: int, rng: np.random.Generator) -> Iterator[Draws]:
        heads = self.policy.heads
        while True:
            uniform = rng.random((2, AHEAD, envs, heads.size, 1), np.float32)
            yield from map(Draws, *standard_noise(heads, uniform))

    def gradient(self, own: tf.Tensor, target: tf.Tensor, rollout: Rollout) -> tf.Tensor:
        """dθ, summed over the steps and clipped; then the means of the `Terms`."""
        settings = self.settings
        reward = rollout.reward
        reward = tf.clip_by_value(reward, -1.0, 1.0) if settings.clip_rewards else reward
        rollout = rollout._replace(
            reward=settings.reward_scale * reward, discount=settings.gamma * rollout.discount
        )

        def under(weights: tf.Tensor) -> tuple[Distribution, tf.Tensor]:
            outputs = unrolled(self.model, weights, rollout.obs, rollout.memory)
            outputs, obs = (tf.transpose(x, [0, 2, 1]) for x in (outputs, rollout.obs))
            return self.policy(outputs, obs), outputs[:, -1]

        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(own)
            policy, value = under(own)
            if settings.algorithm == "a3c":
                terms = actor_critic_terms(rollout, policy, value, settings.entropy_weight)
            else:
                terms = q_terms(settings.algorithm, rollout, policy.logits, under(target)[0].logits)
            sums = [tf.reduce_sum(term * rollout.present) for term in terms if term is not None]
        gradient = tape.gradient(sums[0], own)
        if settings.clip_norm:
            gradient = tf.clip_by_norm(gradient, settings.clip_norm)
        # A gradient that is not finite shows in the loss, which is the quicker to check.
        sums[0] = tf.where(tf.reduce_all(tf.math.is_finite(gradient)), sums[0], np.nan)
        means = tf.stack(sums) / tf.maximum(tf.reduce_sum(rollout.present), 1.0)
        return tf.concat([gradient, means], 0)

    def update(self, rate: float) -> np.ndarray | None:
        """Returns the means of the `Terms`; or None, with no change, if they are not finite."""
        result = np.asarray(memoryview(self._gradient(*self._inputs)))
        gradient, means = result[: len(self.own)], result[len(self.own) :]
        if not np.isfinite(means[0]):
            return None
        rmsprop(self.weights, self.mean_square, gradient, rate, self.settings.rmsprop_epsilon)
        return means
