"""What a request to train means: which settings, which folder, and from where. No TensorFlow."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

from maddpg_tf.config.cases import how_many, read_cases
from maddpg_tf.config.resolving import RECORDING, expand, resolve, set_by_recipes
from maddpg_tf.config.settings import Settings
from maddpg_tf.errors import UserError, flag
from maddpg_tf.runs.files import check_writable
from maddpg_tf.runs.folder import ROOT, RunFolder
from maddpg_tf.runs.user_files import without_folder

# What may change when a run is resumed. `env` may give again what was an object.
ADJUSTABLE = ("num_episodes", "num_steps", *RECORDING, "env", "workers")


class Request(NamedTuple):
    given: dict[str, Any]  # with what `source` had
    settings: Settings  # as far as they can be known before the task is opened
    folder: RunFolder | None  # None for a new one under runs/
    source: Path | None = None  # the run that gives the first networks
    resumes: bool = False  # all else comes from there too
    device: str = "cpu"

    @property
    def in_place(self) -> bool:
        return self.resumes and _same(self.folder, self.source)


def read_request(
    given: dict[str, Any],
    save_dir: Path | None,
    load_dir: Path | None,
    restore: bool,
    device: str = "cpu",
) -> Request:
    """Refuses all that can be refused without making the environment."""
    given, folder = expand(given), RunFolder(save_dir) if save_dir else None
    if both := given.get("options", {}).keys() & given.get("draw", {}).keys():
        raise UserError(f"--option fixes {min(both)}, and --draw draws it. Give only one of them.")
    if load_dir and not restore:
        raise UserError("--load-dir is read by --restore, --display or --benchmark. Add one.")
    source = RunFolder(load_dir or save_dir or RunFolder.newest().path) if restore else None
    if source and source.is_shipped:
        raise UserError("The pretrained agents cannot be resumed. Give them as --init-from.")
    if source is None:
        request = new_run(given, folder)
    elif (asked := source.read_request()) is not None:
        request = new_run(asked | given, folder or source)
    else:
        request = _from_run(source, given, folder if source.original else folder or source)
    if request.settings.asynchronous and device.lower() not in ("cpu", "cpu:0"):
        raise UserError("The asynchronous methods run only on the CPU. Leave out --device.")
    if request.folder:
        request.folder.check_unlocked()
    if request.folder and not request.in_place:
        request.folder.check_unused()
    check_writable(request.folder.path if request.folder else ROOT)
    return request._replace(device=device)


def _check_validation(given: dict[str, Any], settings: Settings) -> None:
    how_many(given.get("eval_episodes"), read_cases(settings.eval_cases), 0, "--eval-episodes")
    if not settings.eval_every and (given.get("eval_options") or given.get("eval_cases")):
        raise UserError(
            "--eval-option and --eval-cases are for evaluations during training. Add --eval-every."
        )


def noted(request: Request) -> contextlib.AbstractContextManager:
    """While TensorFlow loads, the folder says what was asked for, in case the process is killed."""
    if request.folder and not request.source:
        return request.folder.holding_request(request.given)
    return contextlib.nullcontext()


def new_run(given: dict[str, Any], folder: RunFolder | None) -> Request:
    """From nothing, or from the networks and the settings of --init-from. `given` is expanded."""
    if not given.get("init_from"):
        _check_validation(given, settings := resolve(**given))
        return Request(given, settings, folder)
    source = RunFolder(Path(given["init_from"]).expanduser())
    if source.holds_run and _same(folder, source.path):
        raise UserError("--init-from starts a new run. Give it another --save-dir.")
    return _from_run(source, {"label": None} | given, folder)._replace(resumes=False)


def _from_run(source: RunFolder, given: dict[str, Any], folder: RunFolder | None) -> Request:
    """A change to anything but the adjustable settings makes a new run from the old networks."""
    if source.original:
        given = {"recipe": "openai"} | given
        return Request(given, resolve(**given), folder, source.path)
    before = source.read_config().settings
    if given.get("algorithm", before.algorithm) != before.algorithm:
        raise UserError(
            f"The run in {source.path} has --algorithm {before.algorithm}, and its networks do not "
            f"serve {given['algorithm']}."
        )
    task = given.get("env") or given.get("scenario", before.task)
    if without_folder(task) == without_folder(before.task) or _same(folder, source.path):
        fixed = {k: x for k, x in before.options.items() if k not in given.get("draw", {})}
        given = given | {"options": fixed | given.get("options", {})}
    if before.is_the_users_task and before.num_envs == 1 and _same(folder, source.path):
        given = given | {"num_envs": 1}  # the run may have been asked for copies that it never had
    dropped = {"scenario" if given.get("env", before.env) and "scenario" not in given else "env"}
    if given.get("num_steps", before.num_steps):
        dropped.add("num_episodes")
    if given.get("recipe", before.recipe) != before.recipe:
        dropped |= set_by_recipes(type(before))
    if not before.eval_every:  # the run has yet to choose how its evaluations play
        dropped.add("eval_greedy")
    teams = [given.get(name, getattr(before, name, None)) for name in ("good_policy", "adv_policy")]
    if "frozen" not in teams:
        dropped.add("opponent")
    kept = {k: v for k, v in dataclasses.asdict(before).items() if k not in dropped}
    after = resolve(**kept | given)
    _check_validation(given, after)
    changed = [
        name
        for name, value in dataclasses.asdict(before).items()
        if without_folder(getattr(after, name)) != without_folder(value) and name not in ADJUSTABLE
    ]
    if after.unit != before.unit and _same(folder, source.path):
        raise UserError(
            f"The run in {source.path} is counted in {before.unit}. Give --num-{before.unit}."
        )
    if changed and _same(folder, source.path):
        name = min(changed, key=lambda name: name not in given)
        raise UserError(
            f"The run in {source.path} has {flag(name)} {getattr(before, name)}, not "
            f"{getattr(after, name)}. Leave that flag out; or start a new run from its networks, "
            "with --load-dir for this run and another --save-dir."
        )
    resumes = not changed and after.unit == before.unit
    kept |= {} if resumes else {"init_from": None}
    return Request(kept | given, after, folder, source.path, resumes)


def _same(folder: RunFolder | None, path: Path | None) -> bool:
    return bool(folder and path and folder.path.resolve() == path.resolve())
