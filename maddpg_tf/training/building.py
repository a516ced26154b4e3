"""From a plan to a loop that is ready to run: fresh, restored, or with another run's networks."""

import dataclasses
import importlib.util
from pathlib import Path
from typing import Any

from maddpg_tf.agents.trained import Trained, load_trained, open_task, task_of
from maddpg_tf.asynchronous import loop as asynchronous
from maddpg_tf.asynchronous.networks import recipe_for
from maddpg_tf.config.settings import Settings, resolve
from maddpg_tf.envs.opening import is_instance
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.trial import random_play
from maddpg_tf.errors import UserError, missing_extra
from maddpg_tf.maddpg import loop as maddpg
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.maddpg.policies import FixedPolicy, RandomPolicy
from maddpg_tf.maddpg.teams import Layout
from maddpg_tf.runs.config import Config
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.training.request import Plan, Start

# What a checkpoint of the original shows of how it was trained.
INFERRED = ("num_units", "adv_policy", "good_policy", "num_adversaries", "standardize_observations")


class Setup:
    """Making one checks everything, and writes nothing."""

    def __init__(self, plan: Plan, source: Any, builders: Builders) -> None:
        """`source` is the environment or what makes it, if it was given as an object."""
        self.notes: list[str] = []  # what the user should know before it starts
        self.seconds = 0.0  # that the run has taken so far
        given, settings = plan.given, resolve(**plan.given)
        _check_needs(settings, source, builders)
        before = load_trained(plan.source, task_of(settings), builders) if plan.source else None
        if before and not RunFolder(Path(before.name)).holds_run:
            given = {name: getattr(before.config.settings, name) for name in INFERRED} | given
        env = open_task(settings, source)
        stepped = isinstance(env, SteppedEnv)
        if settings.asynchronous:
            given = {"recipe": recipe_for(env.agents) if stepped else "particles"} | given
        self.settings = settings = resolve(stepped, **given)
        self.builders = before.builders if before else builders
        if before:
            before.check_fits(env.agents, settings.task)

        normalisers, architectures = before.config.normalisers if before else None, None
        if isinstance(env, SteppedEnv):
            self.notes += env.notes
            measured = random_play(env)
            if settings.standardize_observations and not before:
                normalisers = measured
        self.opponent = self._opponent(plan, before)
        self.loop: maddpg.Loop | asynchronous.Loop
        if settings.asynchronous:
            self.loop = asynchronous.Loop(env, settings, source, normalisers)
        else:
            layout = Layout(env.agents, settings)
            self.loop = maddpg.Loop(env, layout, self.builders, self._fixed(layout), normalisers)
            architectures = self.builders.architectures(layout, settings)
        origin = before.config.started_from if before else None
        origin = str(plan.source) if plan.start is Start.WARM else origin
        self.config = Config(settings, env.agents, normalisers, architectures, origin)
        if before and plan.start is Start.WARM:
            self._take_networks(before)
        elif before and plan.source:
            self._restore(RunFolder(plan.source), before.config.settings)

    def _opponent(self, plan: Plan, before: Trained | None) -> Trained | None:
        path = self.settings.opponent
        if before and path and (plan.in_place or path == before.config.settings.opponent):
            return before.opponent
        return load_trained(Path(path), task_of(self.settings)) if path else None

    def _fixed(self, layout: Layout) -> dict[int, FixedPolicy]:
        fixed: dict[int, FixedPolicy] = {}
        if self.opponent:
            self.opponent.check_fits(layout.agents, self.settings.task)
        for i, kind in enumerate(layout.policies):
            if kind == "random":
                fixed[i] = RandomPolicy(layout.agents[i])
            elif kind == "frozen" and self.opponent:
                if not isinstance(policy := self.opponent.policy(i), FixedPolicy):
                    raise UserError(
                        f"--opponent must be a run of MADDPG, and {self.opponent.name} is not."
                    )
                fixed[i] = policy
        return fixed

    def _take_networks(self, before: Trained) -> None:
        as_ours = dataclasses.replace(before, config=self.config).saved
        for agent in as_ours.members:
            before.saved.actor(agent, False, 0, False)  # refuses one that did not learn
            as_ours.actor(agent, False, 0, False)  # these refuse other shapes
            as_ours.critic(agent, False)
        optimisers = ("_adam_", "_mean_square")
        self.loop.load_weights(
            {k: v for k, v in before.arrays.items() if not any(each in k for each in optimisers)}
        )
        self.notes.append(
            f"A new run from the networks of {before.name}. Counts, optimisers and any replay "
            "start afresh."
        )

    def _restore(self, source: RunFolder, before: Settings) -> None:
        checkpoint = source.checkpoints.load(with_replay=True)
        self.loop.load(checkpoint)
        self.seconds = checkpoint.counters["seconds"]
        settings, episode_log = self.settings, self.loop.episode_log
        done = f"{episode_log.position:,} {settings.unit}"
        if episode_log.fraction > 1:
            raise UserError(
                f"The run in {source.path} already has {done}. --num-{settings.unit} is its "
                "total, so give a larger number."
            )
        if episode_log.fraction == 1:
            self.notes.append(
                f"The run is complete at {done}. A larger --num-{settings.unit} extends it."
            )
            return
        self.notes += [f"Carrying on {source.path} from {done}.", *self.loop.not_restored()]
        if settings.length != before.length and checkpoint.counters.get("stored"):
            self.notes.append("Its replay is kept.")
        if settings.lr_decay and settings.length != before.length:
            self.notes.append(
                f"The learning rates now fall to 0 at {settings.length:,}, so they go from "
                f"{1 - episode_log.position / before.length:.0%} to {1 - episode_log.fraction:.0%} of their "
                "first values. That differs from one run of this length."
            )


def _check_needs(settings: Settings, source: Any, builders: Builders) -> None:
    if settings.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise missing_extra("--tensorboard", "TensorBoard", "tensorboard")
    if settings.eval_every and is_instance(source):
        raise UserError(
            "eval_every plays in a second environment. Give env a class or function that makes one."
        )
    if settings.asynchronous and any(builders):
        raise UserError(
            "actor= and critic= are for MADDPG. The asynchronous methods build their own."
        )
