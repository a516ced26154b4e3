"""What an experiment consists of. paper.py fills these in."""

from typing import Any, NamedTuple

from maddpg_tf.core.records import Row


class Measure(NamedTuple):
    label: str
    weights: Row  # it is this sum of `evaluate`'s numbers
    logged: bool = False  # or of the last row of rewards.csv
    literal: bool = False  # the paper's words taken literally, beside a likelier reading


class Setting(NamedTuple):
    """What some seeds are trained with."""

    name: str  # begins the names of their folders
    settings: dict[str, Any]
    pace: float  # rough seconds per 1,000 episodes on one core, in the `openai` recipe


class Line(NamedTuple):
    """Of a table."""

    label: str
    trained: Setting
    published: tuple[float | None, ...]  # of each measure
    good: Setting | None = None  # in cross-play, whose good agents meet its adversaries
    literal: bool = False  # as for a measure
    strangers: bool = False  # the good agents are those of the next seed


class Claim(NamedTuple):
    """That a measure is higher in one line than in another; or with a margin, that it is alike."""

    text: str
    measure: str
    higher: str
    lower: str
    margin: float | None = None


class Experiment(NamedTuple):
    title: str
    finding: str  # the paper's
    method: str
    measures: tuple[Measure, ...]
    lines: tuple[Line, ...]
    claims: tuple[Claim, ...]
    seeds: range = range(11, 21)  # the readings were found on seeds up to 10
    drawn: bool = False  # as learning curves
