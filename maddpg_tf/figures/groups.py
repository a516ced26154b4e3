"""Which runs are seeds of one setting, and how the settings differ from each other."""

import dataclasses
import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from maddpg_tf.config.constraints import Constraint
from maddpg_tf.config.resolving import RECORDING, SHORTHANDS
from maddpg_tf.core.applied import OPTION
from maddpg_tf.errors import UserError, check_known
from maddpg_tf.figures.curves import Curve
from maddpg_tf.figures.labels import RULE, in_full
from maddpg_tf.figures.styles import Method

# These often follow from other settings, so they are shown only if nothing else tells runs apart.
MINOR = (*RECORDING, "file", "started_from", "agents", "actions", "lstm_cells")
READING = ("ignore",)  # and this only if none of those does
T = TypeVar("T")


@dataclasses.dataclass(eq=False)
class Setting:
    """A row of a table, or a line: runs that differ in nothing but their seeds, or a baseline."""

    method: str
    varied: dict[str, Any] = dataclasses.field(default_factory=dict)  # in which rows differ
    curves: Sequence[Curve] = ()  # of its runs, or of those whose task a baseline plays
    task: str = ""
    options: dict[str, Any] = dataclasses.field(default_factory=dict)  # all of the task's
    after: int | None = None  # episodes of training, or steps
    constraints: Sequence[Constraint] = ()
    faults: Sequence[str] = ()  # a few words on each of those that it does not keep
    baseline: Any = None  # a rule, or "random"
    changed: dict[str, Any] = dataclasses.field(default_factory=dict)  # options, since training
    minus: "Setting | None" = None  # from which it shows its difference
    published: dict[str, tuple[float, str]] = dataclasses.field(default_factory=dict)  # and where

    @property
    def line(self) -> Method:
        """The options are the task's, and no part of a method's name."""
        return self.method, {k: x for k, x in self.varied.items() if not k.startswith(OPTION)}

    @property
    def name(self) -> str:
        return in_full(*self.line)

    @property
    def mark(self) -> str:
        """For a figure, which has no room for its faults."""
        return "outside the limits" if self.faults else ""

    @property
    def on_limits(self) -> str:
        return "; ".join(self.faults) or ("kept" if self.constraints else "")


def split(items: Iterable[T], key: Callable[[T], Any]) -> list[list[T]]:
    """In order of first appearance. A key may hold lists and dicts."""
    parts: dict[str, list[T]] = {}
    for item in items:
        parts.setdefault(repr(key(item)), []).append(item)
    return list(parts.values())


def differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for each in settings for name in each)
    return [k for k in names if any(each.get(k) != settings[0].get(k) for each in settings)]


def varied_in(rows: Iterable[Setting]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.varied))


def setting_along(against: str | None, rows: Iterable[Setting], metrics: list[str]) -> str | None:
    """The varied setting that the user means. None if it is a metric, or if nothing is varied."""
    varied = varied_in(rows)
    if not against:
        if len(varied) > 1:
            raise UserError(
                f"Say with --against which setting goes along the axis: {', '.join(varied)}."
            )
        return next(iter(varied), None)
    name = against.replace("-", "_")
    kind, _, metric = against.partition(".")  # at_most.power has the column power_at_most
    limit = f"{metric}_{kind.replace('-', '_')}"
    spellings = (against, name, OPTION + name, RULE + name, limit, *SHORTHANDS.get(name, ()))
    found = next((each for each in spellings if each in varied), None)
    check_known("varied setting or column", [found or against], [*varied, *metrics])
    return found


def in_order(value: Any) -> tuple:
    """A key that sorts numbers as numbers, before anything else."""
    return (0, value) if isinstance(value, numbers.Real) else (1, str(value))


def grouped(curves: Sequence[Curve]) -> list[Setting]:
    """By task, then by method, then by the values of the varied settings."""
    groups = []
    for of_task in split(curves, lambda curve: curve.task):
        alike = split(of_task, lambda curve: (curve.name, sorted(curve.method.items())))
        pools = [pool for each in alike for pool in _with_distinct_seeds(each)]
        varied = _varied([pool[0] for pool in pools])
        for of_method in split(pools, lambda pool: pool[0].name):
            of_method.sort(key=lambda pool: [in_order(pool[0].method.get(k)) for k in varied])
            for pool in of_method:
                known = {k: "default" for k in varied if k.startswith(OPTION)} | pool[0].method
                own = {k: known[k] for k in varied if known.get(k) is not None}
                groups.append(_setting(own, pool))
    return groups


def _setting(varied: dict[str, Any], curves: list[Curve]) -> Setting:
    first, after = curves[0], int(min(x.logs["rewards"][x.unit][-1] for x in curves))
    return Setting(first.name, varied, curves, first.task, first.options, after, first.constraints)


def _with_distinct_seeds(curves: list[Curve]) -> list[list[Curve]]:
    """Two runs with one seed are either the same run, or differ in something that is not saved."""

    def distinct(some: list[Curve]) -> bool:
        seeds = [curve.seed for curve in some if curve.seed is not None]
        return len(seeds) == len(set(seeds))

    def marked(some: list[Curve], folder: object) -> list[Curve]:
        return [curve._replace(method=curve.method | {"folder": str(folder)}) for curve in some]

    if distinct(curves):
        return [curves]
    sweeps = split(curves, lambda curve: curve.path and curve.path.parent)
    if all(map(distinct, sweeps)) and max(map(len, sweeps)) > 1:
        return [marked(sweep, sweep[0].path and sweep[0].path.parent) for sweep in sweeps]
    return [marked([curve], curve.path) for curve in curves]


def _varied(curves: list[Curve]) -> list[str]:
    """What an algorithm or a recipe sets does not count, or every default would be listed."""
    methods = [curve.method for curve in curves]
    names = [name for name in differing(methods) if name.startswith(OPTION)]
    for same in split(curves, lambda curve: curve.name):
        own = [curve.method for curve in same]
        names += [name for name in differing(own) if name in ("algorithm", "recipe")]
        for kind in split(own, lambda method: (method.get("algorithm"), method.get("recipe"))):
            told: list[str] = []
            for hidden in ((*MINOR, *READING), READING, ()):
                twins = split(kind, lambda method, ks=told: [method.get(k) for k in ks])  # type: ignore[misc]
                told += [name for each in twins for name in differing(each) if name not in hidden]
            names += told
    return list(dict.fromkeys(names))
