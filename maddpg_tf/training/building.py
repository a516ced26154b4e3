"""From a request to a loop that is ready: fresh, restored, or with another run's networks."""

import contextlib
import dataclasses
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from maddpg_tf.config.names import is_rule
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.keys import Key
from maddpg_tf.core.protocols import Loop, Policy, Setup
from maddpg_tf.core.records import Builders, Checkpoint, Config
from maddpg_tf.envs.loading.opening import Env, is_instance
from maddpg_tf.envs.python import PythonEnv
from maddpg_tf.errors import UserError
from maddpg_tf.evaluation.cross_play import check_controls
from maddpg_tf.evaluation.rules import RulePolicy, in_envs
from maddpg_tf.evaluation.trained import (
    RuleTeam,
    Trained,
    family_of,
    load_trained,
    open_task,
    task_of,
)
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.runs.user_files import recorded, without_folder
from maddpg_tf.system.devices import placed
from maddpg_tf.training.copies import copies_of, follow_state
from maddpg_tf.training.fitting import fitted
from maddpg_tf.training.forking import forked, inherited, take_networks
from maddpg_tf.training.refusals import refuse_unused_settings
from maddpg_tf.training.request import Request
from maddpg_tf.training.tracking import check_installed

# What a checkpoint of the original shows of how it was trained.
INFERRED = ("num_units", "adv_policy", "good_policy", "num_adversaries", "standardize_observations")
# How an environment is read, beside what is ignored of it.
READING = (
    "action_masks",
    "action_space",
    "action_split",
    "discrete_actions",
    "interface",
    "entities",
    "picture_side",
)
# What may be ignored of it and changes the agents' spaces. The rest changes only the game.
SHAPING = ("pictures", "sets", "state")
# A user's critic may count on one observation per agent and one output, and nothing more.
STOCK_CRITIC = (
    "critic_state",
    "critic_pooling",
    "critic_attention",
    "critic_clock",
    "choice_values",
)


class Built(NamedTuple):
    loop: Loop
    env: Env
    opponent: Trained | RuleTeam | None
    notes: list[str]  # what the user should know before it starts
    resumed: Checkpoint  # empty for a new run


def build(request: Request, source: Any, builders: Builders, held: contextlib.ExitStack) -> Built:
    """Opens the task, resolves the settings for it, and builds the loop. It writes nothing.

    `held` closes the environment.
    """
    _check_needs(request.settings, source)
    before = None
    if request.source:
        task = task_of(request.settings)
        before = load_trained(request.source, task, builders, with_replay=request.resumes)
        is_original = RunFolder(request.source).original
        given = _values(before.config.settings, INFERRED if is_original else ()) | request.given
    else:
        given = _as_the_opponent_saw_it(request.settings) | request.given
    reading = {k: given[k] for k in (*READING, "ignore", "num_adversaries") if k in given}
    env = open_task(dataclasses.replace(request.settings, **reading), source)
    held.callback(env.close)
    if builders.critic or (before and "critic" in (before.config.architectures or {})):
        given = dict.fromkeys(_values(request.settings, STOCK_CRITIC), False) | given
        if given.get("choice_values"):
            raise UserError("--choice-values needs the built-in critic. Give --no-choice-values.")
    if before:
        before.check_fits(env.agents, request.settings.task)
    config = fitted(env, given, source)
    if before:
        config = (inherited if request.resumes else forked)(config, before)
    if not request.resumes:
        refuse_unused_settings(config)
        config = _with_shared_info(config, env)
    config = config._replace(files=recorded(config.settings, config.files or {}))
    settings = config.settings
    if opponent := _opponent(request, settings, before, builders):
        opponent.check_fits(env.agents, settings.task)
    if isinstance(opponent, Trained):
        check_controls(settings, opponent.config.settings, env.agents)
    envs: list[Any] = [env]
    theirs = vars(opponent.config.settings) if isinstance(opponent, Trained) else {}
    has_rule = builders.base_policy or isinstance(opponent, RuleTeam) or theirs.get("base_policy")
    for copy in copies_of(env, config, source, bool(has_rule)):
        held.callback(copy.close)
        envs.append(copy)
    follow_state(envs, config)

    def frozen(agent: int) -> Policy:
        assert opponent
        return in_envs(opponent.policy(agent, env.agents, agent), envs)

    def base_policy(agent: int) -> Policy:
        assert builders.base_policy
        return in_envs(RulePolicy(builders.base_policy, env.agents, agent), envs)

    setup = Setup(config, env, source, builders, frozen if opponent else None, envs[1:])
    setup = setup._replace(base_policy=base_policy if builders.base_policy else None)
    with placed(request.device):
        loop = family_of(settings).Loop(setup)

    resumed, notes = Checkpoint({}, {}), list[str]()
    if before and request.resumes:
        resumed = Checkpoint(before.arrays, before.counters)
        notes = _restore(loop, before, resumed)
    elif before:
        notes = take_networks(loop, before)
    return Built(loop, env, opponent, env.notes + notes, resumed)


def _with_shared_info(config: Config, env: Env) -> Config:
    """`env` has just been played at random."""
    if not isinstance(env, PythonEnv):
        return config
    names = env.metrics.repeats.shared_info(config.settings)
    if names != config.settings.shared_info:
        env.notes.append(
            f"Some numbers in the agents' infos belong to them all, and count once: {names}. If "
            "each agent has its own, give --shared-info none, or only the names that are shared."
        )
    settings = dataclasses.replace(config.settings, shared_info=names)
    env.metrics.shared = settings.shared_names
    return config._replace(settings=settings)


def _values(settings: Settings, names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in vars(settings).items() if name in names}


def _as_the_opponent_saw_it(settings: Settings) -> dict[str, Any]:
    """A frozen team needs its observations as they were when it learned."""
    if not (settings.opponent_run and RunFolder(Path(settings.opponent_run)).holds_run):
        return {}
    theirs = RunFolder(Path(settings.opponent_run)).read_config().settings
    if without_folder(theirs.task) != without_folder(settings.task):
        return {}
    return _values(theirs, READING) | {"ignore": ",".join(filter(theirs.ignores, SHAPING)) or None}


def _check_needs(settings: Settings, source: Any) -> None:
    check_installed(settings)
    if settings.eval_every and is_instance(source):
        raise UserError(
            "eval_every plays in a second environment. Give env a class or function that makes one."
        )


def _opponent(
    request: Request, settings: Settings, before: Trained | None, builders: Builders
) -> Trained | RuleTeam | None:
    """A run that is resumed has a copy of its own."""
    path = settings.opponent_run
    if path and is_rule(path):
        return RuleTeam(builders.rule or path)
    if before and path and (request.in_place or path == before.config.settings.opponent_run):
        return before.opponent
    return load_trained(Path(path), task_of(settings)) if path else None


def _check_belongs(checkpoint: Checkpoint, loop: Loop, source: RunFolder) -> None:
    if "log" not in checkpoint.counters:
        raise UserError(
            f"{source.path} holds only the actors of a frozen team, so it cannot be resumed. "
            "Restore the run that it was copied from."
        )
    ours, saved, seed = loop.weights(), checkpoint.arrays, loop.config.settings.seed
    keys = {name: Key.of(name) for name in (*ours, *saved)}
    agents = {name: key.agent for name, key in keys.items() if key and key.agent is not None}
    in_both = agents.keys() & ours.keys() & saved.keys()
    if (
        {agents[name] for name in in_both} != set(agents.values())
        or any(ours[name].shape != saved[name].shape for name in in_both)
        or checkpoint.counters.get("seed", seed) != seed
    ):
        raise UserError(
            f"The newest checkpoint in {source.checkpoints.folder} is another run's: its networks "
            "or its seed are not those of config.json. Move it out of that folder."
        )


def _restore(loop: Loop, trained: Trained, checkpoint: Checkpoint) -> list[str]:
    """Returns notes."""
    source, before = RunFolder(Path(trained.name)), trained.config.settings
    _check_belongs(checkpoint, loop, source)
    loop.load(checkpoint)
    settings, log = loop.config.settings, loop.log
    done = f"{log.position:,} {settings.unit}"
    if log.fraction > 1:
        raise UserError(
            f"The run in {source.path} already has {done}. --num-{settings.unit} is its total, "
            "so give a larger number."
        )
    if log.fraction == 1:
        loop.config = loop.config._replace(files=trained.config.files)  # it learns from no others
        return [f"The run is complete at {done}. A larger --num-{settings.unit} extends it."]
    notes = [f"Resuming {source.path} from {done}.", *loop.not_restored()]
    if trained.config.caveat:
        notes.append(trained.config.caveat)
    if settings.length != before.length and checkpoint.counters.get("stored"):
        notes.append("Its replay is kept.")
    if settings.lr_decay and settings.length != before.length:
        notes.append(
            f"The learning rates now fall to 0 at {settings.length:,}, so they go from "
            f"{1 - log.position / before.length:.0%} to {1 - log.fraction:.0%} of their first "
            "values. That differs from one run of this length."
        )
    return notes
