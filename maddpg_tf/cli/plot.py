"""Usage: maddpg-tf plot [RUN...] [--output curves.png]

A RUN is a run folder, a folder of them, or a reward pickle of openai/maddpg. The seeds of each
setting make one line, with its 95% interval.
"""

from collections.abc import Sequence

from maddpg_tf import api
from maddpg_tf.analysis.figures import check_figure
from maddpg_tf.cli.flags import Flags, literal, runs_named
from maddpg_tf.config.settings import Settings
from maddpg_tf.errors import UserError


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, "curves.png", "The picture: .png, .svg or .pdf.")
    flags.add("columns", list, None, "A column of any log to draw instead. May be repeated.")
    flags.add("smooth", int, 1, "Draw each run's mean over its last so many rows.")
    define_shared(flags)
    return flags


def define_shared(flags: Flags) -> None:
    """With `compare`."""
    flags.add(
        "labels", list, None, "NAME=TEXT for a method, a setting or a column. May be repeated."
    )
    flags.add("size", str, None, "The figure's WIDTH,HEIGHT in inches. Unset: 3.4 wide per panel.")
    flags.add("scenario", str, None, "The scenario of the original's pickles.")
    flags.add("save_rate", int, Settings.save_rate, "Episodes per number in those pickles.")


def labels(flags: Flags) -> dict[str, str]:
    for pair in flags.labels or ():
        if "=" not in pair:
            raise UserError(f"--label takes NAME=TEXT here, as in delay=Delay, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in flags.labels or ())


def size(flags: Flags) -> Sequence[float] | None:
    inches = literal(flags.size) if flags.size else None
    check_figure(None, inches)
    return inches


def main(arguments: Sequence[str]) -> None:
    flags = define()
    api.plot(
        runs_named(flags.parse(arguments)),
        flags.output,
        columns=flags.columns or (),
        smooth=flags.smooth,
        labels=labels(flags),
        size=size(flags),
        scenario=flags.scenario,
        save_rate=flags.save_rate,
    )
    print(f"Wrote {flags.output}.")
