"""From a request to a loop that is ready: fresh, restored, or with another run's networks."""

import contextlib
import dataclasses
import importlib.util
from pathlib import Path
from typing import Any, NamedTuple

from maddpg_tf.agents.trained import Trained, family_of, load_trained, open_task, task_of
from maddpg_tf.config.resolving import resolve
from maddpg_tf.config.settings import Settings, Traits
from maddpg_tf.core.protocols import Loop, Setup
from maddpg_tf.core.records import Builders, Config
from maddpg_tf.envs.opening import Env, is_instance
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.trial import random_play
from maddpg_tf.errors import UserError, missing_extra
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.training.request import Request, Start

# What a checkpoint of the original shows of how it was trained.
INFERRED = ("num_units", "adv_policy", "good_policy", "num_adversaries", "standardize_observations")


class Built(NamedTuple):
    loop: Loop
    opponent: Trained | None
    notes: list[str]  # what the user should know before it starts
    seconds: float = 0.0  # that the run has taken so far


def build(request: Request, source: Any, builders: Builders, held: contextlib.ExitStack) -> Built:
    """Opens the task, resolves the settings for it, and builds the loop. It writes nothing.

    `held` closes the environment.
    """
    _check_needs(request.settings, source)
    task = task_of(request.settings)
    before = load_trained(request.source, task, builders) if request.source else None
    env = open_task(request.settings, source)
    held.callback(env.close)
    given = request.given
    if before:
        before.check_fits(env.agents, request.settings.task)
        if not RunFolder(Path(before.name)).holds_run:
            given = {name: getattr(before.config.settings, name) for name in INFERRED} | given
    normalisers = random_play(env).normalisers if isinstance(env, SteppedEnv) else None
    settings = resolve(_traits(env), **given)

    config = Config(
        settings, env.agents, normalisers if settings.standardize_observations else None
    )
    if before:
        origin = str(request.source) if request.start is Start.WARM else before.config.started_from
        config = before.config._replace(settings=settings, agents=env.agents, started_from=origin)
    if opponent := _opponent(request, settings, before):
        opponent.check_fits(env.agents, settings.task)
    setup = Setup(config, env, source, builders, opponent.policy if opponent else None)
    loop = family_of(settings).Loop(setup)
    if settings.asynchronous:  # each worker makes its own
        env.close()

    if not before:
        return Built(loop, opponent, env.notes)
    if request.start is Start.WARM:
        return Built(loop, opponent, env.notes + _take_networks(loop, before))
    notes, seconds = _restore(loop, RunFolder(Path(before.name)), before.config.settings)
    return Built(loop, opponent, env.notes + notes, seconds)


def _check_needs(settings: Settings, source: Any) -> None:
    if settings.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise missing_extra("--tensorboard", "TensorBoard", "tensorboard")
    if settings.eval_every and is_instance(source):
        raise UserError(
            "eval_every plays in a second environment. Give env a class or function that makes one."
        )


def _traits(env: Env) -> Traits:
    first = env.agents[0]
    side = first.image.side if first.image else 0
    return Traits(env.is_stepped, side, first.parts[0].kind == "box")


def _opponent(request: Request, settings: Settings, before: Trained | None) -> Trained | None:
    """A run that is carried on has a copy of its own."""
    path = settings.opponent_run
    if before and path and (request.in_place or path == before.config.settings.opponent_run):
        return before.opponent
    return load_trained(Path(path), task_of(settings)) if path else None


def _take_networks(loop: Loop, before: Trained) -> list[str]:
    as_ours = dataclasses.replace(before, config=loop.config).saved
    for agent in as_ours.sub_policies:
        before.saved.actor(agent, False, 0, False)  # refuses one that did not learn
        as_ours.actor(agent, False, 0, False)  # these refuse other shapes
        as_ours.critic(agent, False)
    optimisers = ("_adam_", "_mean_square")
    loop.load_weights(
        {k: v for k, v in before.arrays.items() if not any(each in k for each in optimisers)}
    )
    return [
        f"A new run from the networks of {before.name}. Counts, optimisers and any replay start "
        "afresh."
    ]


def _restore(loop: Loop, source: RunFolder, before: Settings) -> tuple[list[str], float]:
    """Returns notes, and the seconds that the run has taken."""
    checkpoint = source.checkpoints.load(with_replay=True)
    loop.load(checkpoint)
    settings, log, seconds = loop.config.settings, loop.log, checkpoint.counters["seconds"]
    done = f"{log.position:,} {settings.unit}"
    if log.fraction > 1:
        raise UserError(
            f"The run in {source.path} already has {done}. --num-{settings.unit} is its total, "
            "so give a larger number."
        )
    if log.fraction == 1:
        return [
            f"The run is complete at {done}. A larger --num-{settings.unit} extends it."
        ], seconds
    notes = [f"Carrying on {source.path} from {done}.", *loop.not_restored()]
    if settings.length != before.length and checkpoint.counters.get("stored"):
        notes.append("Its replay is kept.")
    if settings.lr_decay and settings.length != before.length:
        notes.append(
            f"The learning rates now fall to 0 at {settings.length:,}, so they go from "
            f"{1 - log.position / before.length:.0%} to {1 - log.fraction:.0%} of their first "
            "values. That differs from one run of this length."
        )
    return notes, seconds
