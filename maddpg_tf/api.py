"""The public surface: `train`, `load` and `Run`. docs/extending.md introduces it.

TensorFlow takes seconds to import, so what needs it is imported where it is used.
"""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack, cast

import numpy as np

from maddpg_tf.config.cases import Cases, how_many, read_cases
from maddpg_tf.config.names import Rule, is_rule, name_of_rule
from maddpg_tf.config.resolving import FILES, expand
from maddpg_tf.config.settings import Settings, check_gif, check_play
from maddpg_tf.config.task import IN_MEMORY
from maddpg_tf.core.metrics import unknown_metrics
from maddpg_tf.core.records import ActorBuilder, Arrays, Builders, CriticBuilder, Row
from maddpg_tf.errors import UserError, check_known, note
from maddpg_tf.evaluation.recording import check_recording, write_recording
from maddpg_tf.runs.files import as_path
from maddpg_tf.runs.folder import RunFolder, check_output
from maddpg_tf.runs.user_files import edited
from maddpg_tf.training.request import noted, read_request

if TYPE_CHECKING:
    import keras

    from maddpg_tf.evaluation.episodes import Episodes
    from maddpg_tf.evaluation.own_loop import Acting
    from maddpg_tf.evaluation.trained import Trained

PathLike = str | os.PathLike[str]
Team: TypeAlias = "Run | PathLike | Callable[..., Any] | None"


def train(
    scenario: PathLike | None = None,
    *,
    env: Any = None,
    save_dir: PathLike | None = None,
    load_dir: PathLike | None = None,
    restore: bool = False,
    actor: ActorBuilder | str | None = None,
    critic: CriticBuilder | str | None = None,
    on_row: Callable[[Row], object] | None = None,
    device: str = "cpu",
    **settings: Any,
) -> "Run":
    """Trains, and returns the run. Any flag of `maddpg-tf train` that is a setting is a keyword.

    `env` is an environment, a callable that makes one, or the text that --env takes. `actor` and
    `critic` build your own Keras models, and `td_target`, `critic_loss` and `actor_loss` may be
    your own functions. `on_row` is called with each new row of the logs. If it returns True, the
    run is saved and stops.
    """
    given = settings | {"scenario": scenario, "env": env, "actor": actor, "critic": critic}
    given, source, builders = as_saved(given)
    request = read_request(given, as_path(save_dir), as_path(load_dir), restore, device)
    with noted(request):
        from maddpg_tf.training.run import Training
        from maddpg_tf.training.tracking import joined

        training = Training(request, source, builders, None)
    for line in (*training.loop.summary(), *training.notes):
        note(line)
    waiting: Row = {}
    with contextlib.closing(training.run()) as rounds:
        for row in (row for progress in rounds for row in joined(progress.rows, waiting)):
            if on_row and not training.is_to_stop:
                answer = on_row(row)  # only a truth value counts: file.write() returns a number
                training.is_to_stop = answer is True or answer is np.True_
    if training.loop.log.fraction < 1:
        note(f"on_row stopped the run in {training.folder.path}. restore=True resumes it.")
    for line in training.conclusions:
        note(line)
    return Run(training.folder.path, expand(_task(None, source)[0]), source, training.builders)


def load(
    path: PathLike,
    *,
    scenario: PathLike | None = None,
    env: Any = None,
    options: dict[str, Any] | None = None,
    actor: ActorBuilder | None = None,
    critic: CriticBuilder | None = None,
    base_policy: Callable[..., Any] | None = None,
    checkpoint: str = "last",
) -> "Run":
    """Opens a run folder, or a checkpoint of openai/maddpg, which needs its `scenario`.

    `env`, `actor`, `critic` and `base_policy` give again what a run could not save: an environment
    that was a Python object, networks with layers of your own, and the function that it started
    from. `checkpoint` may be "best".
    """
    task, source = _task(scenario, env)
    task |= {"options": options} if options else {}
    builders = Builders(actor, critic, base_policy=base_policy)
    return Run(Path(path).expanduser(), expand(task), source, builders, checkpoint)


def as_list(one_or_more: Any) -> list:
    is_many = isinstance(one_or_more, Iterable) and not isinstance(one_or_more, str)
    return list(one_or_more) if is_many else [one_or_more]


def paths_of(runs: Sequence["Run | PathLike"]) -> list[Path]:
    if not runs:
        raise UserError("There are no runs. Name at least one.")
    return [each.path if isinstance(each, Run) else Path(each).expanduser() for each in runs]


class Play(TypedDict, total=False):
    """How a run's episodes are played."""

    greedy: bool | None  # unset: as `Settings.plays_greedily` says
    seed: int
    adversaries: Team  # from another run, or "random" or a rule
    good: Team  # the same. Where there is one team, it is all agents
    options: dict[str, Any] | None  # in the place of the task's own
    max_episode_len: int | None
    cases: Cases | None  # each is played once, by reset(options=case)


class Run:
    """A trained run. Get one from `train` or `load`."""

    def __init__(
        self,
        path: Path,
        task: dict[str, Any],
        source: Any,
        builders: Builders,
        checkpoint: str = "last",
    ) -> None:
        self.path, self._checkpoint = path, checkpoint
        self._task, self._source, self._builders = task, source, builders
        self._folder = RunFolder(RunFolder(path).path.absolute())
        is_original = RunFolder(path).original
        self._config = self._trained.config if is_original else self._folder.read_config()
        self._folder.at(checkpoint)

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
        check_known("log", [name], self._folder.logs)
        return self._folder.logs[name].read()

    def act(
        self, observations: Any, *, masks: Any = None, first: bool = False, env: Any = None
    ) -> Any:
        """From observations as the environment gives them to actions for its step(), without noise.

        They go by agent, as a dict or a list. So do `masks`, where the environment gives legal
        actions apart from observations. `first` says that an episode begins: a recurrent state is
        reset, and an ensemble draws its sub-policies. Recurrent agents do not act before that.
        `env` is for a run that corrects a rule which has that parameter.
        """
        if first:
            self._acting.begin()
        return self._acting(observations, masks, env)

    def evaluate(
        self, episodes: int | None = None, *, columns: Sequence[str] = (), **play: Unpack[Play]
    ) -> dict[str, Any]:
        """Mean returns and metrics, as `evaluate --json` prints them. `Play` has the keywords.

        Unless `episodes` or `cases` say otherwise, it plays 1,000. `record` plays 10, `render` 5.
        `columns` adds percentiles, such as delay_p95.
        """
        count, columns = _count(episodes, play, 1000), as_list(columns)
        check_plays([(self, None, play)], columns)
        with self._play(count, **play) as played:
            return played.evaluate(columns)

    def record(
        self, output: PathLike | None = None, episodes: int | None = None, **play: Unpack[Play]
    ) -> Arrays:
        """Observations, actions, rewards and info, each as [episodes, steps, agents, ...].

        `output` also gets them: a .csv file with a row for each step and agent, or an .npz file.
        """
        if path := as_path(output):
            check_recording(path)
        with self._play(_count(episodes, play, 10), **play) as played:
            arrays = played.record()
        if path:
            write_recording(arrays, path)
        return arrays

    def render(self, output: PathLike, episodes: int | None = None, **play: Unpack[Play]) -> Path:
        """Writes a GIF of some episodes."""
        from maddpg_tf.evaluation.frames import write_gif

        check_gif(episodes := _count(episodes, play, 5))
        check_output(path := Path(output).expanduser())
        with self._play(episodes, pictures=True, **play) as played:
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

    def critic(
        self, agent: str | int, *, target: bool = False, state: bool = False
    ) -> "keras.Model":
        """From [observations, actions] of the agents that it sees, each concatenated, to Q.

        With `state`, the environment's state follows the observations. Otherwise it is at its mean.
        """
        return self._trained.saved.critic(self._trained.index(agent), target, state)

    def export(self, output: PathLike | None = None, *, tflite: bool = False) -> list[Path]:
        """Writes each actor as NAME.keras and as a SavedModel, or else as NAME.tflite."""
        own = RunFolder(self.path).at(self._checkpoint)
        folder = as_path(output) or (Path() if own.is_shipped else own.path) / "export"
        check_output(folder, is_folder=True)
        from maddpg_tf.evaluation.exporting import export

        return export(self._trained, folder, tflite)

    @functools.cached_property
    def _trained(self) -> "Trained":
        from maddpg_tf.evaluation.trained import load_trained

        return load_trained(self._folder.path, self._task, self._builders, self._checkpoint)

    @functools.cached_property
    def _acting(self) -> "Acting":
        from maddpg_tf.evaluation.own_loop import Acting

        return Acting(self._trained)

    def _at(self, checkpoint: str) -> "Run":
        return Run(self._folder.path, self._task, self._source, self._builders, checkpoint)

    def _is_greedy(self, asked: bool | None) -> bool:
        return self.settings.plays_greedily if asked is None else asked

    def _logged_metrics(self) -> list[str]:
        returns = [name for name in self.rewards if name.startswith("return_")]
        logged = [*returns, *self.log("metrics"), *self.log("evaluation")]
        return [name for name in logged if name not in ("episode", "steps", "greedy")]

    def _plays_as_logged(self, how: Play) -> bool:
        """Whether its own agents meet the very task whose metrics training logged."""
        changes = [how.get(name) for name in how.keys() - {"greedy", "seed"}]
        is_edited = edited(self.settings, self._config.files or {})
        return bool(self.log("metrics")) and not (any(changes) or self._task or is_edited)

    @contextlib.contextmanager
    def _play(
        self, count: int, baseline: Team = None, pictures: bool = False, **how: Unpack[Play]
    ) -> Iterator["Episodes"]:
        """A `baseline` plays in the place of the agents that learned."""
        check_known("keyword", how, Play.__annotations__)
        check_play(count, seed := how.get("seed", Settings.seed))
        from maddpg_tf.envs.loading.opening import is_instance
        from maddpg_tf.evaluation.cross_play import in_place_of_learners, line_up
        from maddpg_tf.evaluation.episodes import play

        task, home = dict(self._task), self._trained
        if options := how.get("options"):
            if is_instance(self._source):
                raise UserError("Options need env= to be a class or a function, not an instance.")
            task["options"] = task.get("options", {}) | options
        if (length := how.get("max_episode_len")) is not None:
            task["max_episode_len"] = length
        adversaries, good, for_learners = (
            each._trained if isinstance(each, Run) else each
            for each in (how.get("adversaries"), how.get("good"), baseline)
        )
        with contextlib.closing(home.environment(self._source, pictures, **task)) as env:
            if for_learners:
                policies = in_place_of_learners(home, for_learners, env.agents)
            else:
                policies = line_up(home, adversaries, good, env.agents)
            greedy = self._is_greedy(how.get("greedy"))
            yield play(env, policies, count, seed, greedy, read_cases(how.get("cases")))


def check_plays(plays: Sequence[tuple[Run, Team, Play]], columns: Sequence[str] = ()) -> None:
    """Refuses a wrong rule or column before a long evaluation. Plays are as for `Run._play`.

    The runs' logs say which metrics there are. A rule or a changed task may report others, so each
    such play gets one episode to show a column that the logs lack.
    """
    teams = [x for _, team, how in plays for x in (team, how.get("adversaries"), how.get("good"))]
    for rule in {id(team): team for team in teams if is_rule(team)}.values():
        from maddpg_tf.evaluation.rules import load_rule

        load_rule(cast(Rule, rule))
    if not columns:
        return
    runs = {run.path: run for run, _, _ in plays}.values()
    known = dict.fromkeys(name for run in runs for name in run._logged_metrics())
    for run, team, how in plays:
        if unknown_metrics(columns, known) and (team or not run._plays_as_logged(how)):
            with run._play(1, team, **how) as played:
                known |= dict.fromkeys(played.metric_names())
    check_known("metric", unknown_metrics(columns, known), known)


def _count(episodes: int | None, play: Play, usual: int) -> int:
    """The cases become a list, as a generator could be read only once."""
    play["cases"] = (cases := read_cases(play.get("cases"))) or None
    return how_many(episodes, cases, usual)


def as_saved(keywords: dict[str, Any]) -> tuple[dict[str, Any], Any, Builders]:
    """`train`'s settings as a run stores them, and apart from those the objects among them."""
    settings: dict[str, Any] = {k: v.path if isinstance(v, Run) else v for k, v in keywords.items()}
    task, source = _task(settings.pop("scenario", None), settings.pop("env", None))
    if callable(settings.get("init_from")):
        settings["base_policy"] = settings.pop("init_from")
    # Settings hold only a function's name. Of a network, a run stores the architecture instead.
    roles = [role for role in ("actor", "critic") if not isinstance(settings.get(role), str)]
    networks = {role: settings.pop(role, None) for role in roles}
    functions = {k: v for k, v in settings.items() if k in FILES and callable(v)}
    settings |= {name: f"{IN_MEMORY} {name_of_rule(value)}" for name, value in functions.items()}
    builders = Builders(rule=functions.pop("opponent", None), **networks, **functions)
    return settings | task, source, builders


def _task(scenario: PathLike | None, env: Any) -> tuple[dict[str, Any], Any]:
    """The settings that name the task, and the environment if it was given as an object."""
    task: dict[str, Any] = {} if scenario is None else {"scenario": os.fspath(scenario)}
    if env is None or isinstance(env, str):
        return task | ({"env": env} if env else {}), None
    from maddpg_tf.envs.loading.opening import name_of

    return task | {"env": name_of(env)}, env
