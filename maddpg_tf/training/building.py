"""From a request to a loop that is ready: fresh, restored, or with another run's networks."""

import contextlib
import dataclasses
import importlib.util
from pathlib import Path
from typing import Any, NamedTuple

from maddpg_tf.agents.matches import check_controls
from maddpg_tf.agents.names import is_rule
from maddpg_tf.agents.rules import in_envs
from maddpg_tf.agents.trained import RuleTeam, Trained, family_of, load_trained, open_task, task_of
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.protocols import Loop, Policy, Setup
from maddpg_tf.core.records import Builders, Checkpoint, Config
from maddpg_tf.envs.loading.opening import Env, is_instance
from maddpg_tf.errors import UserError, missing_extra
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.system.devices import placed
from maddpg_tf.training.copies import copies_of, follow_state
from maddpg_tf.training.fitting import fitted
from maddpg_tf.training.forking import inherited, take_networks, with_normalisers_of_thawed
from maddpg_tf.training.idle import refuse_idle_settings
from maddpg_tf.training.request import Request, Start

# What a checkpoint of the original shows of how it was trained.
INFERRED = ("num_units", "adv_policy", "good_policy", "num_adversaries", "standardize_observations")
READING = ("action_masks", "action_space")  # how an environment is read


class Built(NamedTuple):
    loop: Loop
    env: Env
    opponent: Trained | RuleTeam | None
    notes: list[str]  # what the user should know before it starts
    seconds: float = 0.0  # that the run has taken so far


def build(request: Request, source: Any, builders: Builders, held: contextlib.ExitStack) -> Built:
    """Opens the task, resolves the settings for it, and builds the loop. It writes nothing.

    `held` closes the environment.
    """
    _check_needs(request.settings, source)
    task = task_of(request.settings)
    before = load_trained(request.source, task, builders) if request.source else None
    given = request.given if before else _as_the_opponent_saw_it(request.settings) | request.given
    reading = {name: given[name] for name in READING if name in given}
    env = open_task(dataclasses.replace(request.settings, **reading), source)
    held.callback(env.close)
    if builders.critic:  # it may count on one observation per agent, and nothing more
        given = {"critic_state": False, "critic_pooling": False} | given
    if before is None:
        config = _fresh_config(request, given, env, source)
    elif request.start is Start.WARM:
        config = _forked_config(request, given, env, source, before)
    else:
        config = _restored_config(request, given, env, source, before)
    settings = config.settings
    if opponent := _opponent(request, settings, before, builders):
        opponent.check_fits(env.agents, settings.task)
    if isinstance(opponent, Trained):
        check_controls(settings, opponent.config.settings, env.agents)
    envs: list[Any] = [env]
    for copy in copies_of(env, config, source):
        held.callback(copy.close)
        envs.append(copy)
    follow_state(envs, config)

    def frozen(agent: int) -> Policy:
        assert opponent
        return in_envs(opponent.policy(agent, env.agents, agent), envs)

    setup = Setup(config, env, source, builders, frozen if opponent else None, envs[1:])
    with placed(request.device):
        loop = family_of(settings).Loop(setup)

    if not before:
        return Built(loop, env, opponent, env.notes)
    if request.start is Start.WARM:
        return Built(loop, env, opponent, env.notes + take_networks(loop, before))
    notes, seconds = _restore(loop, RunFolder(Path(before.name)), before.config.settings)
    return Built(loop, env, opponent, env.notes + notes, seconds)


def _fresh_config(request: Request, given: dict[str, Any], env: Env, source: Any) -> Config:
    config = fitted(env, given, request.settings.recipe, source)
    refuse_idle_settings(config)
    return config


def _forked_config(
    request: Request, given: dict[str, Any], env: Env, source: Any, before: Trained
) -> Config:
    """Of a new run that takes its networks from a run, or from a checkpoint of the original."""
    before.check_fits(env.agents, request.settings.task)
    if not RunFolder(Path(before.name)).holds_run:
        given = {name: getattr(before.config.settings, name) for name in INFERRED} | given
    config = inherited(fitted(env, given, request.settings.recipe, source), before)
    config = with_normalisers_of_thawed(config._replace(started_from=str(request.source)), before)
    refuse_idle_settings(config)
    return config


def _restored_config(
    request: Request, given: dict[str, Any], env: Env, source: Any, before: Trained
) -> Config:
    before.check_fits(env.agents, request.settings.task)
    config = inherited(fitted(env, given, request.settings.recipe, source), before)
    return config._replace(started_from=before.config.started_from)


def _as_the_opponent_saw_it(settings: Settings) -> dict[str, Any]:
    """A frozen team needs its observations as they were when it learned."""
    if not (settings.opponent_run and RunFolder(Path(settings.opponent_run)).holds_run):
        return {}
    theirs = RunFolder(Path(settings.opponent_run)).read_config().settings
    return {name: getattr(theirs, name) for name in READING}


def _check_needs(settings: Settings, source: Any) -> None:
    if settings.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise missing_extra("--tensorboard", "TensorBoard", "tensorboard")
    if settings.eval_every and is_instance(source):
        raise UserError(
            "eval_every plays in a second environment. Give env a class or function that makes one."
        )


def _opponent(
    request: Request, settings: Settings, before: Trained | None, builders: Builders
) -> Trained | RuleTeam | None:
    """A run that is carried on has a copy of its own."""
    path = settings.opponent_run
    if path and is_rule(path):
        return RuleTeam(builders.rule or path)
    if before and path and (request.in_place or path == before.config.settings.opponent_run):
        return before.opponent
    return load_trained(Path(path), task_of(settings)) if path else None


def _check_belongs(checkpoint: Checkpoint, loop: Loop, source: RunFolder) -> None:
    if "log" not in checkpoint.counters:
        raise UserError(
            f"{source.path} holds only the actors of a frozen team, so it cannot be carried on. "
            "Restore the run that it was copied from."
        )
    ours, saved, seed = loop.weights(), checkpoint.arrays, loop.config.settings.seed
    names = [name for name in ours if name.startswith("agent_") and name in saved]
    if (
        {name.split("/")[0] for name in names}
        != {name.split("/")[0] for name in (*ours, *saved) if name.startswith("agent_")}
        or any(ours[name].shape != saved[name].shape for name in names)
        or checkpoint.counters.get("seed", seed) != seed
    ):
        raise UserError(
            f"The newest checkpoint in {source.checkpoints.folder} is another run's: its networks "
            "or its seed are not those of config.json. Move it out of that folder."
        )


def _restore(loop: Loop, source: RunFolder, before: Settings) -> tuple[list[str], float]:
    """Returns notes, and the seconds that the run has taken."""
    checkpoint = source.checkpoints.load(with_replay=True)
    _check_belongs(checkpoint, loop, source)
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
