"""Usage: maddpg-tf plot [RUN...] [--output curves.png]

A RUN is a run folder, a folder of them, or a reward pickle of openai/maddpg.
"""

from collections.abc import Sequence

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags, runs_named
from maddpg_tf.config.settings import Settings


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, "curves.png", "The picture: .png, .svg or .pdf.")
    flags.add("columns", list, None, "A column of any log to draw instead. May be repeated.")
    define_pickles(flags)
    return flags


def define_pickles(flags: Flags) -> None:
    flags.add("scenario", str, None, "The scenario of the original's pickles.")
    flags.add("save_rate", int, Settings.save_rate, "Episodes per number in those pickles.")


def main(arguments: Sequence[str]) -> None:
    flags = define()
    runs = runs_named(flags.parse(arguments))
    columns = flags.columns or ()
    api.plot(
        runs, flags.output, columns=columns, scenario=flags.scenario, save_rate=flags.save_rate
    )
    print(f"Wrote {flags.output}.")
