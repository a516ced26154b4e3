"""What the commands that play a trained run have in common."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maddpg_tf.agents.names import is_rule
from maddpg_tf.cli.flags import Flags, runs_named, say
from maddpg_tf.config.resolving import expand, resolve
from maddpg_tf.config.settings import RANDOM, Settings, check_play
from maddpg_tf.config.task import TASK
from maddpg_tf.errors import UserError
from maddpg_tf.runs.folder import RunFolder

if TYPE_CHECKING:
    from maddpg_tf.agents.trained import Trained
    from maddpg_tf.analysis.episodes import Episodes
    from maddpg_tf.envs.loading.opening import Env


def define_checkpoint(flags: Flags) -> None:
    flags.add("checkpoint", str, "last", "Or best, for a run that was trained with --eval-every.")


def define_play(flags: Flags, episodes: int) -> None:
    flags.add("episodes", int, episodes, "How many to play.")
    flags.add("greedy", bool, False, "Act without noise. Otherwise, sample as in training.")
    define_checkpoint(flags)
    flags.add("seed", int, Settings.seed, "Seed of the episodes and of the sampling.")
    flags.add("adversaries", str, None, "The adversaries: a run, `random` or FILE.py:RULE.")
    flags.add("good", str, None, "The good agents, or all agents if there is one team: the same.")
    flags.add("scenario", str, None, "For a checkpoint of openai/maddpg, which does not name it.")
    flags.add("env", str, None, "Your environment, if it has moved or was a Python object.")
    flags.add("options", dict, None, "NAME=VALUE, in place of the run's own. May be repeated.")
    flags.add("max_episode_len", int, None, "In place of the run's own.")
    flags.add_threads()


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


def one_run(flags: Flags, runs: Sequence[str]) -> Path:
    if runs:
        runs_named(runs, most=1)
    check_play(flags.episodes, flags.seed)
    return home_run(runs, [flags.adversaries, flags.good], flags.checkpoint)


def sides(flags: Flags, runs: Sequence[str], home: "Trained") -> tuple[str | None, str | None]:
    """The adversaries and the good agents. Where a flag names one team, RUN gives the other."""
    has_teams = any(home.adversaries)
    other = runs[0] if runs and has_teams and (flags.adversaries or flags.good) else None
    return flags.adversaries or other, flags.good or other


@contextlib.contextmanager
def open_run(
    path: Path, task: dict[str, Any], checkpoint: str, pictures: bool = False
) -> Iterator[tuple["Trained", "Env"]]:
    task = expand(task)
    resolve(**task)
    from maddpg_tf.agents.trained import load_trained

    trained = load_trained(path, task, checkpoint=checkpoint)
    settings = trained.config.settings
    if not task.keys() & {"env", "scenario"} and (settings.env or ".py" in settings.scenario):
        say(f"Importing the run's environment, {settings.task}.")
    if is_rule(settings.opponent_run):
        say(f"Its fixed team follows {settings.opponent_run}, which is imported if it plays.")
    with contextlib.closing(trained.environment(pictures=pictures, **task)) as env:
        yield trained, env


@contextlib.contextmanager
def episodes_of(
    flags: Flags, path: Path, runs: Sequence[str], pictures: bool = False
) -> Iterator["Episodes"]:
    with open_run(path, flags.given(TASK), flags.checkpoint, pictures) as (home, env):
        from maddpg_tf.agents.matches import line_up
        from maddpg_tf.analysis.episodes import play

        policies = line_up(home, *sides(flags, runs, home), env.agents)
        yield play(env, policies, flags.episodes, flags.seed, flags.greedy)
