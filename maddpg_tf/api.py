"""The public surface: `train`, `load`, `plot` and `Run`. docs/python.md describes it.

TensorFlow takes seconds to import, so what needs it is imported where it is used.
"""

import contextlib
import functools
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from maddpg_tf.config.resolving import expand
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.records import ActorBuilder, Arrays, Builders, CriticBuilder
from maddpg_tf.errors import UserError, unknown
from maddpg_tf.runs.files import as_path, check_writable, writing
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.training.request import noted, read_request

if TYPE_CHECKING:
    import keras
    from matplotlib.figure import Figure

    from maddpg_tf.agents.trained import Trained
    from maddpg_tf.analysis.episodes import Episodes

PathLike = str | os.PathLike[str]
Team: TypeAlias = "Run | PathLike | None"


def train(
    scenario: PathLike | None = None,
    *,
    env: Any = None,
    save_dir: PathLike | None = None,
    load_dir: PathLike | None = None,
    restore: bool = False,
    actor: ActorBuilder | None = None,
    critic: CriticBuilder | None = None,
    on_row: Callable[[dict[str, float]], None] | None = None,
    **settings: Any,
) -> "Run":
    """Trains, and returns the run. Any flag of `maddpg-tf train` that is a setting is a keyword.

    `env` is an environment, a callable that makes one, or the text that --env takes. `actor` and
    `critic` build your own Keras models. `on_row` is called with each new row of rewards.csv.
    """
    task, source = _task(scenario, env)
    request = read_request(settings | task, as_path(save_dir), as_path(load_dir), restore)
    with noted(request):
        from maddpg_tf.training.run import Training

        training = Training(request, source, Builders(actor, critic), None)
    for note in training.notes:
        logging.getLogger("maddpg_tf").info(note)
    with contextlib.closing(training.run()) as rounds:
        for rows in (rows for progress in rounds for rows in progress.rows):
            if on_row and "rewards" in rows:
                on_row(rows["rewards"])
    return load(training.folder.path, env=source, actor=actor, critic=critic)


def load(
    path: PathLike,
    *,
    scenario: PathLike | None = None,
    env: Any = None,
    options: dict[str, Any] | None = None,
    actor: ActorBuilder | None = None,
    critic: CriticBuilder | None = None,
) -> "Run":
    """Opens a run folder, or a checkpoint of openai/maddpg, which needs its `scenario`.

    `env`, `actor` and `critic` give again what a run could not save: an environment that was a
    Python object, and networks with layers of your own.
    """
    task, source = _task(scenario, env)
    task |= {"options": options} if options else {}
    return Run(Path(path).expanduser(), expand(task), source, Builders(actor, critic))


def plot(
    runs: "Run | PathLike | Sequence[Run | PathLike]",
    output: PathLike | None = None,
    *,
    columns: Sequence[str] = (),
    scenario: str | None = None,
    save_rate: int = Settings.save_rate,
) -> "Figure":
    """Learning curves, with the seeds of each setting as a mean and a band.

    `scenario` and `save_rate` are for the original's reward pickles, which do not hold them.
    """
    from maddpg_tf.analysis.curves import curves_in
    from maddpg_tf.analysis.plots import draw

    several = [runs] if isinstance(runs, Run | str | os.PathLike) else list(runs)
    if not several:
        raise UserError("There are no runs to plot.")
    paths = [each.path if isinstance(each, Run) else Path(each).expanduser() for each in several]
    columns = [columns] if isinstance(columns, str) else columns
    return draw(curves_in(paths, scenario, save_rate), as_path(output), columns)


class Run:
    """A trained run. Get one from `train` or `load`."""

    def __init__(self, path: Path, task: dict[str, Any], source: Any, builders: Builders) -> None:
        self.path = path
        self._task, self._source, self._builders = task, source, builders
        self._folder = RunFolder(path.absolute())
        is_original = RunFolder(path).original
        self._config = self._trained.config if is_original else self._folder.read_config()

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def settings(self) -> Settings:
        return self._config.settings

    @property
    def agents(self) -> list[str]:
        return [agent.name for agent in self._config.agents]

    @property
    def rewards(self) -> Arrays:
        """The columns of rewards.csv, by name."""
        return self.log("rewards")

    def log(self, name: str) -> Arrays:
        """The columns of a log: rewards, learning, metrics or evaluation."""
        if name not in self._folder.logs:
            raise unknown("log", name, self._folder.logs)
        return self._folder.logs[name].read()

    def evaluate(
        self,
        episodes: int = 1000,
        *,
        greedy: bool = False,
        seed: int = 0,
        adversaries: Team = None,
        good: Team = None,
    ) -> dict[str, Any]:
        """Mean returns and metrics, as `evaluate --json` prints them.

        `adversaries` or `good` takes that team from another run, or is "random".
        """
        with self._play(episodes, seed, greedy, adversaries, good) as played:
            return played.evaluate()

    def render(
        self,
        output: PathLike,
        episodes: int = 5,
        *,
        greedy: bool = False,
        seed: int = 0,
        adversaries: Team = None,
        good: Team = None,
    ) -> Path:
        """Writes a GIF of some episodes."""
        from maddpg_tf.analysis.pictures import write_gif

        path = Path(output).expanduser()
        check_writable(path.parent)
        with self._play(episodes, seed, greedy, adversaries, good, pictures=True) as played:
            write_gif(played.pictures(), path)
        return path

    def actor(self, agent: str | int, *, target: bool = False, member: int = 0) -> "keras.Model":
        """From raw observations to the action without noise, as the critics take it.

        `member` picks one of an ensemble's sub-policies.
        """
        saved, i = self._trained.saved, self._trained.index(agent)
        if member not in range(saved.sub_policies.get(i, 1)):
            raise UserError(f"{self.agents[i]} has no member {member!r}: they count from 0.")
        return saved.actor(i, target, member, False)

    def critic(self, agent: str | int, *, target: bool = False) -> "keras.Model":
        """From [observations, actions] of the agents that it sees, each concatenated, to Q."""
        return self._trained.saved.critic(self._trained.index(agent), target)

    def export(self, output: PathLike | None = None) -> list[Path]:
        """Writes each actor as NAME.keras and as a SavedModel, with actions in the task's units."""
        folder, paths = as_path(output) or self.path / "export", []
        check_writable(folder)
        names = [re.sub(r"[^\w-]", "_", name)[:100] for name in self.agents]
        if len({name.lower() for name in names}) < len(names):
            names = [f"{i}_{name}" for i, name in enumerate(names)]
        saved = self._trained.saved
        for i, member in ((i, k) for i, count in saved.sub_policies.items() for k in range(count)):
            name = f"{names[i]}_member_{member}" if saved.sub_policies[i] > 1 else names[i]
            model, path = saved.actor(i, False, member, True), folder / f"{name}.keras"
            with writing(path):
                model.save(path)
                model.export(str(path.with_suffix("")), verbose=False)
            paths += [path, path.with_suffix("")]
        return paths

    @functools.cached_property
    def _trained(self) -> "Trained":
        from maddpg_tf.agents.trained import load_trained

        return load_trained(self._folder.path, self._task, self._builders)

    @contextlib.contextmanager
    def _play(
        self,
        count: int,
        seed: int,
        greedy: bool,
        *sides: Team,
        pictures: bool = False,
    ) -> Iterator["Episodes"]:
        from maddpg_tf.agents.matches import line_up
        from maddpg_tf.analysis.episodes import play

        env = self._trained.environment(self._source, pictures, **self._task)
        teams = [each._trained if isinstance(each, Run) else each for each in sides]
        with contextlib.closing(env):
            yield play(env, line_up(self._trained, *teams), count, seed, greedy)


def _task(scenario: PathLike | None, env: Any) -> tuple[dict[str, Any], Any]:
    """The settings that name the task, and the environment if it was given as an object."""
    task: dict[str, Any] = {} if scenario is None else {"scenario": os.fspath(scenario)}
    if env is None or isinstance(env, str):
        return task | ({"env": env} if env else {}), None
    from maddpg_tf.envs.opening import name_of

    return task | {"env": name_of(env)}, env
