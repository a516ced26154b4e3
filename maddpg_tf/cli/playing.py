"""What the commands that play a trained run have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags, runs_named, say
from maddpg_tf.config.cases import FORMS, how_many, read_cases
from maddpg_tf.config.names import is_rule
from maddpg_tf.config.resolving import expand
from maddpg_tf.config.settings import RANDOM, Settings, check_play
from maddpg_tf.config.task import TASK
from maddpg_tf.core.records import Builders
from maddpg_tf.errors import UserError
from maddpg_tf.runs.folder import RunFolder

ONE_RUN = "This command takes one run."
# Each flag's kind, default and help.
FLAGS: dict[str, tuple[type, Any, str]] = {
    "cases": (str, None, f"Play each once, by reset(options=CASE). They are {FORMS}."),
    "greedy": (
        bool,
        None,
        "Act without noise. --no-greedy samples. Unset: on in your own task, but off in a built-in "
        "scenario or an asynchronous method.",
    ),
    "checkpoint": (str, "last", "Or best, for a run that was trained with --eval-every."),
    "seed": (int, Settings.seed, "Seed of the episodes and of the sampling."),
    "adversaries": (str, None, "The adversaries: a run, `random` or FILE.py:RULE."),
    "good": (str, None, "The good agents, or all agents if there is one team: the same."),
    "scenario": (str, None, "For a checkpoint of openai/maddpg, which does not name it."),
    "env": (str, None, "Your environment, if it has moved or was a Python object."),
    "options": (dict, None, "NAME=VALUE, in place of the run's own. May be repeated."),
    "max_episode_len": (int, None, "In place of the run's own."),
}


def define_some(flags: Flags, *names: str) -> None:
    for name in names:
        flags.add(name, *FLAGS[name])


def define_play(flags: Flags, episodes: int) -> None:
    flags.add("episodes", int, episodes, "How many to play.")
    define_some(flags, *FLAGS)
    flags.add_threads()


def episodes_asked(flags: Flags) -> int:
    return how_many(
        flags.given(["episodes"]).get("episodes"), read_cases(flags.cases), flags.episodes
    )


def home_run(arguments: Sequence[str], teams: Sequence[str | None], checkpoint: str) -> Path:
    """The run whose task is played. A run folder names its task, so it is preferred."""
    names = [name for name in (*arguments, *teams) if name and name != RANDOM and not is_rule(name)]
    if not names and any(arguments):
        raise UserError("Name at least one run. It says which task is played.")
    paths = runs_named(names)
    for folder in map(RunFolder, paths):  # so that a wrong path is refused before TensorFlow loads
        if not folder.original:
            folder.read_config()
        folder.at(checkpoint)
    return max(paths, key=lambda path: RunFolder(path).holds_run)


def open_run(path: Path, task: dict[str, Any], checkpoint: str) -> api.Run:
    Settings(**(task := expand(task)))  # so that a wrong scenario is refused at once
    run = api.Run(path, task, None, Builders(), checkpoint)
    settings = run.settings
    if not task.keys() & {"env", "scenario"} and settings.is_the_users_task:
        say(f"Importing the run's environment, {settings.task}.")
    if is_rule(settings.opponent_run):
        say(f"Its fixed team follows {settings.opponent_run}, which is imported if it plays.")
    return run


def to_play(flags: Flags) -> tuple[api.Run, api.Play]:
    """The run whose task is played, and how. Where a flag names one team, RUN gives the other."""
    check_play(episodes_asked(flags), flags.seed)
    runs = flags.arguments
    path = home_run(runs, [flags.adversaries, flags.good], flags.checkpoint)
    home = open_run(path, flags.given(TASK), flags.checkpoint)
    other = runs[0] if runs and has_teams(home) and (flags.adversaries or flags.good) else None
    return home, {
        "greedy": home._is_greedy(flags.greedy),
        "seed": flags.seed,
        "cases": flags.cases,
        "adversaries": flags.adversaries or other,
        "good": flags.good or other,
    }


def has_teams(run: api.Run) -> bool:
    return any(agent.adversary for agent in run._config.agents)
