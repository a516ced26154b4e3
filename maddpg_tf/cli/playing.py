"""What the commands that play a trained run have in common."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from maddpg_tf.cli.flags import Flags, runs_named, say
from maddpg_tf.config.resolving import expand, resolve
from maddpg_tf.config.settings import RANDOM, Settings
from maddpg_tf.errors import UserError
from maddpg_tf.runs.folder import RunFolder

if TYPE_CHECKING:
    from maddpg_tf.agents.trained import Trained
    from maddpg_tf.envs.opening import Env


def define_play(flags: Flags, episodes: int) -> None:
    flags.add("episodes", int, episodes, "How many to play.")
    flags.add("greedy", bool, False, "Act without noise. Otherwise, sample as in training.")
    flags.add("seed", int, Settings.seed, "Seed of the episodes and of the sampling.")
    flags.add("adversaries", str, None, "Take the adversaries from this run, or `random`.")
    flags.add("good", str, None, "Take the good agents from this run, or `random`.")
    flags.add("scenario", str, None, "For a checkpoint of openai/maddpg, which does not name it.")
    flags.add("env", str, None, "Your environment, if it has moved or was a Python object.")
    flags.add("options", dict, None, "NAME=VALUE, in place of the run's own. May be repeated.")
    flags.add("max_episode_len", int, None, "In place of the run's own.")
    flags.add_threads()


def home_run(arguments: Sequence[str], teams: Sequence[str | None]) -> Path:
    """The run whose task is played. A run folder names its task, so it is preferred."""
    names = [name for name in (*arguments, *teams) if name and name != RANDOM]
    if not names and RANDOM in arguments:
        raise UserError("Name at least one run.")
    paths = runs_named(names)
    for path in paths:
        if not RunFolder(path).original:
            RunFolder(path).read_config()  # so that a wrong path is refused before TensorFlow loads
    return max(paths, key=lambda path: RunFolder(path).holds_run)


def sides(flags: Flags, runs: Sequence[str]) -> tuple[str | None, str | None]:
    """The adversaries and the good agents. Where a flag names one team, RUN gives the other."""
    other = runs[0] if runs and (flags.adversaries or flags.good) else None
    return flags.adversaries or other, flags.good or other


@contextlib.contextmanager
def open_run(
    path: Path, task: dict[str, Any], pictures: bool = False
) -> Iterator[tuple["Trained", "Env"]]:
    task = expand(task)
    resolve(**task)
    from maddpg_tf.agents.trained import load_trained

    trained = load_trained(path, task)
    settings = trained.config.settings
    if not task.keys() & {"env", "scenario"} and (settings.env or ".py" in settings.scenario):
        say(f"Importing the run's environment, {settings.task}.")
    with contextlib.closing(trained.environment(pictures=pictures, **task)) as env:
        yield trained, env
