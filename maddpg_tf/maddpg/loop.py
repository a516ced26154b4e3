"""Algorithm 1 as a run needs it: set up for a task, checked, logged and saved."""

from collections.abc import Generator, Sequence
from typing import cast

import numpy as np
import tensorflow as tf

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.protocols import Setup
from maddpg_tf.core.records import Arrays, Checkpoint, Progress
from maddpg_tf.errors import Diverged, UserError
from maddpg_tf.maddpg.algorithm import Maddpg
from maddpg_tf.maddpg.builders import architectures, or_saved
from maddpg_tf.maddpg.diagnosis import doubts_about_q, possible_values
from maddpg_tf.maddpg.m3ddpg import M3ddpg
from maddpg_tf.maddpg.matd3 import Matd3
from maddpg_tf.maddpg.policies import FixedPolicy, RandomPolicy
from maddpg_tf.maddpg.replay import Replay
from maddpg_tf.maddpg.saved import RUN_LEFT
from maddpg_tf.maddpg.stacked.compiled_player import CompiledPlayer
from maddpg_tf.maddpg.stacked.layout import Layout
from maddpg_tf.maddpg.stacked.rounds import Player
from maddpg_tf.maddpg.stacked.stepwise_player import StepwisePlayer
from maddpg_tf.system.resources import check_memory

LEARNERS = {"maddpg": Maddpg, "ddpg": Maddpg, "matd3": Matd3, "m3ddpg": M3ddpg}


class Loop:
    def __init__(self, setup: Setup) -> None:
        config, env = setup.config, setup.env
        self.settings = settings = cast(MaddpgSettings, config.settings)
        self.layout = layout = Layout(config.agents, settings, config.state_size)
        builders = or_saved(setup.builders, config.architectures)
        replay = Replay.of(layout, env.is_stepped)
        _check_size(layout)
        self.learner = LEARNERS[settings.algorithm](layout, builders, replay)
        self.config = config._replace(architectures=architectures(builders, layout))
        self.log = EpisodeLog(layout.agents, replay.envs, settings)
        self.rng = np.random.default_rng([settings.seed, 1])
        self.updates = 0
        self.mean_q: np.ndarray | None = None  # in the latest round
        player = StepwisePlayer if env.is_stepped else CompiledPlayer
        self.player: Player = player(setup, layout, self.learner, _fixed_policies(setup, layout))
        # An error that comes out of someone's environment leaves everything here as it was.
        self.whole_after_error = bool(env.is_stepped)

    def run(self) -> Generator[Progress, None, None]:
        layout = self.layout
        for played, logged in self.learner.train(self.player, self.log, self.rng):
            self._check("reward", played.reward.sum((0, 1)), range(len(layout.agents)))
            if logged:
                self.mean_q = logged["mean_q"]
                self.updates += self.settings.updates_per_round
                self._check("loss", np.sum([*logged.values()], 0), layout.learners)
            for name, values in logged.items():
                of_agent = np.full(len(layout.agents), np.nan)
                of_agent[layout.learners] = values
                self.log.note(f"learning/{name}", of_agent)
            yield self.log.progress(self.updates, self.log.add(played))

    def summary(self) -> list[str]:
        policies, size = self.layout.policies, 4 * self.learner.replay.rows.shape.num_elements()
        policies = [self.settings.algorithm if kind == "maddpg" else kind for kind in policies]
        kinds = [f"{policies.count(kind)} {kind}" for kind in dict.fromkeys(policies)]
        replay = f"{self.settings.replay_size:,} transitions, {size / 1e6:,.0f} MB"
        return [f"Agents: {', '.join(kinds)}. Replay: {replay}."]

    def not_restored(self) -> list[str]:
        notes = []
        if self.log.position and not self.learner.stored:
            notes.append(
                "It dropped its replay when it finished (--keep-replay keeps it), so updates "
                f"resume after {self.settings.warmup:,} new steps."
            )
        if not self.player.is_restorable:
            notes.append(
                "Your environment's own state cannot be restored, so a new episode begins."
            )
        return notes

    def doubts(self) -> list[str]:
        if not self.updates:
            return [
                "The run ended before its first update, which comes after "
                f"{self.settings.warmup:,} steps, so nothing was learned. Train for longer, or "
                "lower --warmup-steps."
            ]
        if self.mean_q is None:
            return []
        learner, names = self.learner, [self.layout.agents[i].name for i in self.layout.learners]
        low, high = possible_values(learner.replay, learner.reward_normaliser, self.settings.gamma)
        return doubts_about_q(names, self.mean_q, low, high)

    def weights(self) -> Arrays:
        arrays = {k: v for each in self.learner.networks for k, v in each.state().items()}
        return arrays | {RUN_LEFT: np.array(1 - self.log.fraction)}

    def load_weights(self, arrays: Arrays) -> None:
        for each in self.learner.networks:
            each.load(arrays)

    def state(self, finished: bool) -> Checkpoint:
        arrays, stored = self.weights(), 0
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise self._diverged(f"A weight in {name}")
        arrays["updates"] = np.array(self.updates)
        arrays |= {name: variable.numpy() for name, variable in self._variables().items()}
        if self.settings.keep_replay or not finished:
            arrays, stored = arrays | self.learner.replay.state(), self.learner.stored
        counters = {"tally": self.log.state(), "rng": self.rng.bit_generator.state}
        return Checkpoint(arrays, counters | {"stored": stored})

    def load(self, checkpoint: Checkpoint) -> None:
        (arrays, counters), learner = checkpoint, self.learner
        self.load_weights(arrays)
        for name, variable in self._variables().items():
            variable.assign(arrays[name])
        self.updates = int(arrays["updates"])
        self.log.load(counters["tally"])
        self.rng.bit_generator.state = counters["rng"]
        learner.stored = counters["stored"] - counters["stored"] % self.settings.update_every
        if counters["stored"]:
            learner.replay.load(arrays)
        if not self.player.is_restorable:
            self.log.abandon_episodes()
            learner.replay.close_episodes()

    def _variables(self) -> dict[str, tf.Variable]:
        player = {f"player/{name}": variable for name, variable in self.player.variables.items()}
        return {"reward_sums": self.learner.reward_normaliser.sums, **player}

    def _check(self, what: str, values: np.ndarray, agents: Sequence[int]) -> None:
        finite = np.isfinite(values)
        if not finite.all():
            name = self.layout.agents[agents[finite.argmin()]].name
            raise self._diverged(f"The {what} of {name}")

    def _diverged(self, what: str) -> Diverged:
        steps = self.log.steps + (0 if self.settings.num_steps else self.log.lengths.sum())
        return Diverged(f"{what} is not a finite number after step {steps:,}.")


def _check_size(layout: Layout) -> None:
    """Each weight has a target, moments, a gradient, a Keras model's copy and a checkpoint's."""
    units, batch = layout.settings.num_units, layout.settings.batch_size
    weights = activations = 0
    for k, members in enumerate(layout.sub_policies):
        inputs = members * layout.observation_size + sum(map(sum, layout.critic_sizes(k)))
        weights += (inputs + (members + 1) * units) * units if k in layout.owners else 0
        activations += (members + 1) * units * batch
    check_memory(
        4 * (12 * weights + 8 * activations),
        f"Training networks of {weights:,} weights",
        "Give fewer --num-units, fewer agents or a smaller --batch-size.",
    )


def _fixed_policies(setup: Setup, layout: Layout) -> dict[int, FixedPolicy]:
    """Of the agents that do not learn."""
    fixed: dict[int, FixedPolicy] = {}
    for i, kind in enumerate(layout.policies):
        if kind == "random":
            fixed[i] = RandomPolicy(layout.agents[i])
        elif kind == "frozen" and setup.opponent:
            if not isinstance(policy := setup.opponent(i), FixedPolicy):
                raise UserError(
                    f"--opponent must be a run of MADDPG, and {layout.settings.opponent} is not."
                )
            fixed[i] = policy
    return fixed
