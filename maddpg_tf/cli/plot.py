"""Usage: maddpg-tf plot [RUN...] [--output curves.png]
       maddpg-tf plot RUN... random FILE.py:RULE     with a level line for each baseline

A RUN is a run folder, a folder of them, or a reward pickle of openai/maddpg. The seeds of each
setting make one line, with its 95% interval.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maddpg_tf.cli.flags import Flags, runs_named
from maddpg_tf.config.fields import literal
from maddpg_tf.config.settings import Settings
from maddpg_tf.errors import UserError
from maddpg_tf.figures.canvas import FORMATS, SCALES, written
from maddpg_tf.figures.tables import output_path
from maddpg_tf.studies.drawing import plot


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", list, ["curves.png"], "The figure: .png, .svg or .pdf. May be repeated.")
    flags.add("columns", list, None, "A column of any log to draw instead. May be repeated.")
    flags.add("smooth", int, 1, "Draw each run's mean over its last so many rows.")
    flags.add("episodes", int, 100, "How many each baseline plays.")
    define_shared(flags)
    return flags


def define_look(flags: Flags) -> None:
    flags.add(
        "labels", list, None, "NAME=TEXT for a method, a setting or a column. May be repeated."
    )
    flags.add("colours", list, None, "METHOD=COLOUR, as in MAPPO=red. May be repeated.")
    flags.add("size", str, None, "The figure's WIDTH,HEIGHT in inches. Unset: 3.4 wide per panel.")
    flags.add("math", bool, False, "Set $...$ in each --label as mathematics.")
    for axis in "xy":
        flags.add(f"{axis}lim", str, None, f"The {axis} axis's LOW,HIGH. Either may be left out.")
        flags.add(f"{axis}scale", str, None, f"The {axis} axis's scale: {', '.join(SCALES)}.")


def define_shared(flags: Flags) -> None:
    """With `compare`."""
    define_look(flags)
    flags.add("scenario", str, None, "The scenario of the original's pickles.")
    flags.add("save_rate", int, Settings.save_rate, "Episodes per number in those pickles.")


def outputs(flags: Flags, endings: Sequence[str]) -> list[Path]:
    """Checked before any work is done."""
    return [path for name in flags.output or () if (path := output_path(name, endings))]


def labels(flags: Flags) -> dict[str, str]:
    for pair in flags.labels or ():
        if "=" not in pair:
            raise UserError(f"--label takes NAME=TEXT here, as in delay=Delay, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in flags.labels or ())


def look(flags: Flags) -> dict[str, Any]:
    """The keywords for the flags of `define_look`."""
    for pair in flags.colours or ():
        if "=" not in pair:
            raise UserError(f"--colour takes METHOD=COLOUR, not {pair!r}.")
    return {
        "labels": labels(flags),
        "colours": dict(pair.rsplit("=", 1) for pair in flags.colours or ()),
        **{name: _numbers(text) for name, text in flags.given(["size", "xlim", "ylim"]).items()},
        **flags.given(["math", "xscale", "yscale"]),
    }


def _numbers(text: str) -> tuple:
    return tuple(literal(each.strip()) if each.strip() else None for each in text.split(","))


def main(flags: Flags) -> None:
    runs = flags.arguments or runs_named([])
    names = ("columns", "smooth", "episodes", "scenario", "save_rate")
    paths = outputs(flags, FORMATS)
    figure = plot(runs, **flags.given(names), **look(flags))
    for output in paths:
        written(figure, output)
        print(f"Wrote {output}.")
