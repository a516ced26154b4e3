"""What a request to train means: which settings, which folder, and from where. No TensorFlow."""

import contextlib
import dataclasses
import enum
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from maddpg_tf.config.recipes import ASYNCHRONOUS_RECIPES, FAST_WHEN_STEPPED, RECIPES
from maddpg_tf.config.settings import RECORDING, expand, resolve
from maddpg_tf.errors import UserError, flag
from maddpg_tf.runs.files import check_writable
from maddpg_tf.runs.folder import ROOT, RunFolder

# What may change when a run is carried on. `env` may say where a moved file now is.
ADJUSTABLE = ("num_episodes", "num_steps", *RECORDING, "env", "workers")


class Start(enum.Enum):
    FRESH = enum.auto()
    RESTORED = enum.auto()  # everything comes from `source`
    WARM = enum.auto()  # only the networks do


class Plan(NamedTuple):
    start: Start
    given: dict[str, Any]  # with what `source` had; `resolve` makes the settings of it
    folder: RunFolder | None  # None for a new one under runs/
    source: Path | None = None

    @property
    def in_place(self) -> bool:
        return self.start is Start.RESTORED and _same(self.folder, self.source)


def plan(
    given: dict[str, Any], save_dir: Path | None, load_dir: Path | None, restore: bool
) -> Plan:
    """Refuses all that can be refused without making the environment."""
    given, folder = expand(given), RunFolder(save_dir) if save_dir else None
    if not restore:
        if load_dir:
            raise UserError("--load-dir is read by --restore, --display or --benchmark. Add one.")
        chosen = Plan(Start.FRESH, given, folder)
    else:
        source = load_dir or save_dir or RunFolder.newest().path
        if (request := RunFolder(source).read_request()) is not None:
            chosen = Plan(Start.FRESH, request | given, folder or RunFolder(source))
        elif RunFolder(source).original:
            chosen = Plan(Start.WARM, {"recipe": "openai"} | given, folder, source)
        else:
            chosen = _from_run(RunFolder(source), given, folder or RunFolder(source))
    resolve(**chosen.given)
    if chosen.folder and not chosen.in_place:
        chosen.folder.check_unused()
    check_writable(chosen.folder.path if chosen.folder else ROOT)
    return chosen


@contextlib.contextmanager
def requested(chosen: Plan) -> Iterator[None]:
    """While TensorFlow loads, the folder says what was asked for, in case the process is killed."""
    if chosen.start is Start.FRESH and chosen.folder:
        settings = resolve(**chosen.given)  # which has them as plain values
        with chosen.folder.holding_request({k: getattr(settings, k) for k in chosen.given}):
            yield
    else:
        yield


def _from_run(source: RunFolder, given: dict[str, Any], folder: RunFolder) -> Plan:
    before = source.read_config().settings
    kept = dataclasses.asdict(before)
    del kept["scenario" if given.get("env", before.env) and "scenario" not in given else "env"]
    if given.get("num_steps", before.num_steps):
        del kept["num_episodes"]
    if given.get("algorithm", before.algorithm) != before.algorithm:
        raise UserError(
            f"The run in {source.path} has --algorithm {before.algorithm}, and its networks do not "
            f"serve {given['algorithm']}."
        )
    if given.get("recipe", before.recipe) != before.recipe:
        recipes = (*RECIPES.values(), FAST_WHEN_STEPPED, *ASYNCHRONOUS_RECIPES.values())
        of_recipes = {name for each in recipes for name in expand(each)}
        kept = {name: value for name, value in kept.items() if name not in of_recipes}
    after = resolve(**kept | given)
    changed = [
        name
        for name, value in dataclasses.asdict(before).items()
        if getattr(after, name) != value and name not in ADJUSTABLE
        if not (name == "scenario" and Path(value).name == Path(after.scenario).name)
    ]
    if after.unit != before.unit and _same(folder, source.path):
        raise UserError(
            f"The run in {source.path} is counted in {before.unit}. Give --num-{before.unit}."
        )
    changed += [f"num_{after.unit}"] * (after.unit != before.unit)
    if changed and _same(folder, source.path):
        name = min(changed, key=lambda name: name not in given)
        raise UserError(
            f"The run in {source.path} has {flag(name)} {getattr(before, name)}, not "
            f"{getattr(after, name)}. Leave that flag out; or start a new run from its networks, "
            "with --load-dir for this run and another --save-dir."
        )
    return Plan(Start.WARM if changed else Start.RESTORED, kept | given, folder, source.path)


def _same(folder: RunFolder | None, path: Path | None) -> bool:
    return bool(folder and path and folder.path.resolve() == path.resolve())
