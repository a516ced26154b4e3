"""The training loop: Algorithm 1 in Lowe et al. Play a round of steps, then update."""

from collections.abc import Generator, Mapping, Sequence

import numpy as np
import psutil
import tensorflow as tf

from maddpg_tf.config.settings import Settings
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.records import Arrays, Checkpoint, Normaliser, Progress
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.errors import Diverged, UserError
from maddpg_tf.maddpg.algorithm import Learner, Losses
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.maddpg.normaliser import RewardNormaliser
from maddpg_tf.maddpg.policies import FixedPolicy
from maddpg_tf.maddpg.replay import DRAWS, Replay, Shape, Transition
from maddpg_tf.maddpg.stacked.compiled_player import CompiledPlayer
from maddpg_tf.maddpg.stacked.stepwise_player import StepwisePlayer
from maddpg_tf.maddpg.teams import Layout
from maddpg_tf.system.compiling import Compiled


def replay_shape(env: TensorEnv | SteppedEnv, layout: Layout, settings: Settings) -> Shape:
    """The replay that these settings ask for, if it fits in memory."""
    lanes = settings.num_envs if isinstance(env, TensorEnv) else 1
    shape = Shape.of(layout, settings.replay_size, lanes, settings.episode_limit or 25)
    limit = min(psutil.virtual_memory().available // 2, 4 * (2**31 - 1))  # saving takes a copy
    if shape.bytes > limit:
        fits = settings.replay_size * limit // shape.bytes
        raise UserError(
            f"A replay of {settings.replay_size:,} transitions takes {shape.bytes / 1e9:,.1f} GB, "
            f"and the limit here is {limit / 1e9:,.1f} GB. Give a --replay-size under {fits:,}."
        )
    return shape


class Loop:
    """Everything that changes in training. `state` is complete between any two records."""

    def __init__(
        self,
        env: TensorEnv | SteppedEnv,
        layout: Layout,
        builders: Builders,
        fixed: Mapping[int, FixedPolicy],
        normalisers: Sequence[Normaliser] | None = None,
    ) -> None:
        self.layout = layout
        self.settings = settings = layout.settings
        self.replay = Replay(replay_shape(env, layout, settings))
        self.learner = Learner(layout, builders)
        self.reward_scale = RewardNormaliser(len(layout.learners), settings.reward_deviation)
        self.episode_log = EpisodeLog(layout.agents, self.replay.shape.lanes, settings)
        self.rng = np.random.default_rng([settings.seed, 1])
        self.stored = self.updates = 0  # steps played since the replay was empty; updates made
        self.player: CompiledPlayer | StepwisePlayer
        if isinstance(env, TensorEnv):
            self.player = CompiledPlayer(env, self.learner, fixed, self.store)
        else:
            self.player = StepwisePlayer(env, self.learner, fixed, self.store, normalisers)
        self._learn = Compiled(self.learn)
        self._logged = [*Losses._fields] + ["inference_loss"] * settings.infer_policies
        # An error that comes out of someone's environment leaves everything here as it was.
        self.whole_after_error = isinstance(env, SteppedEnv)

    def summary(self) -> list[str]:
        policies = self.layout.policies
        kinds = [f"{policies.count(kind)} {kind}" for kind in dict.fromkeys(policies)]
        size = f"{self.settings.replay_size:,} transitions, {self.replay.shape.bytes / 1e6:,.0f} MB"
        return [f"Agents: {', '.join(kinds)}. Replay: {size}."]

    def not_restored(self) -> list[str]:
        """What a run that has just been loaded lacks."""
        notes = []
        if self.episode_log.position and not self.stored:
            notes.append(
                "It dropped its replay when it finished (--keep-replay keeps it), so updates "
                f"resume after {self.settings.warmup:,} new steps."
            )
        if isinstance(self.player, StepwisePlayer):
            notes.append(
                "Your environment's own state cannot be restored, so a new episode begins."
            )
        return notes

    def run(self) -> Generator[Progress, None, None]:
        settings, episode_log = self.settings, self.episode_log
        while episode_log.fraction < 1:
            played = self.player.play(self.rng)
            self.stored += played.ended.size
            self._check("reward", played.reward.sum((0, 1)), range(len(self.layout.agents)))
            if self.stored % settings.update_every == 0 and self.stored >= settings.warmup:
                self._update(1 - episode_log.fraction if settings.lr_decay else 1.0)
            rows = episode_log.add(played)
            yield Progress(
                episode_log.episodes, episode_log.steps, self.updates, episode_log.fraction, rows
            )

    def store(self, steps: Transition, ended: tf.Tensor) -> None:
        self.replay.add(steps, ended)
        self.reward_scale.add(steps)

    def learn(self, bits: tf.Tensor, uniform: tf.Tensor, rate_factor: tf.Tensor) -> tf.Tensor:
        """A round's updates, each on a minibatch of its own. Returns the mean losses, stacked."""
        learner, settings = self.learner, self.settings

        def update(k: tf.Tensor, total: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            batch = self.replay.sample(bits[k])
            batch = batch._replace(reward=self.reward_scale(batch.reward))
            inferred = []
            if learner.models:
                latest, rate = (
                    self.replay.latest(settings.batch_size),
                    rate_factor * settings.actor_lr,
                )
                inferred.append(learner.models.fit(latest, rate, learner.updates + 1))
            losses = learner.update(batch, uniform[k], rate_factor)
            return k + 1, total + tf.stack([*losses, *inferred])

        count = settings.updates_per_round
        start = (0, tf.zeros([len(self._logged), len(self.layout.learners)]))
        if count == 1:
            return update(*start)[1]
        return tf.while_loop(lambda k, _: k < count, update, start)[1] / count

    def _update(self, rate_factor: float) -> None:
        count, size = self.settings.updates_per_round, self.settings.batch_size
        layout = self.layout
        bits = self.rng.integers(2**31 - 1, size=(count, DRAWS, size), dtype=np.int32)
        draws = (count, 2, len(layout.learners), layout.action_size, size)
        uniform = self.rng.random(draws, np.float32)
        losses = self._learn(bits, uniform, np.array(rate_factor, np.float32)).numpy()
        self.updates += count
        self._check("loss", losses.sum(0), layout.learners)
        of_agent = np.full((len(losses), len(layout.agents)), np.nan)
        of_agent[:, layout.learners] = losses
        for name, values in zip(self._logged, of_agent, strict=True):
            self.episode_log.note(f"learning/{name}", values)

    def _check(self, what: str, values: np.ndarray, agents: Sequence[int]) -> None:
        finite = np.isfinite(values)
        if not finite.all():
            raise self._diverged(
                f"The {what} of {self.layout.agents[agents[finite.argmin()]].name}"
            )

    def _diverged(self, what: str) -> Diverged:
        steps = self.episode_log.steps + (
            0 if self.settings.num_steps else self.episode_log.lengths.sum()
        )
        return Diverged(f"{what} is not a finite number after step {steps:,}.")

    def _variables(self) -> dict[str, tf.Variable]:
        player = {f"player/{name}": variable for name, variable in self.player.variables.items()}
        return {"updates": self.learner.updates, "reward_sums": self.reward_scale.sums, **player}

    def weights(self) -> Arrays:
        return {k: v for each in self.learner.networks for k, v in each.state().items()}

    def state(self, with_replay: bool) -> Checkpoint:
        arrays = self.weights()
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise self._diverged(f"A weight in {name}")
        arrays |= {name: variable.numpy() for name, variable in self._variables().items()}
        if with_replay:
            arrays |= self.replay.state()
        counters = {"tally": self.episode_log.state(), "rng": self.rng.bit_generator.state}
        return Checkpoint(arrays, counters | {"stored": self.stored if with_replay else 0})

    def load_weights(self, arrays: Arrays) -> None:
        for each in self.learner.networks:
            each.load(arrays)

    def load(self, checkpoint: Checkpoint) -> None:
        arrays, counters = checkpoint
        self.load_weights(arrays)
        for name, variable in self._variables().items():
            variable.assign(arrays[name])
        self.updates = int(arrays["updates"])
        self.episode_log.load(counters["tally"])
        self.rng.bit_generator.state = counters["rng"]
        self.stored = counters["stored"] - counters["stored"] % self.settings.update_every
        if counters["stored"]:
            self.replay.load(arrays)
        if isinstance(self.player, StepwisePlayer):
            self.episode_log.abandon_episodes()
            self.replay.close_episodes()
