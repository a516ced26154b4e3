"""Usage: maddpg-tf export [RUN] [--output DIR]

Writes each actor as a .keras file and as a SavedModel, from raw observations to actions.
"""

from collections.abc import Sequence

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags, runs_named


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, None, "The folder. Unset: export/ in the run's folder.")
    flags.add("scenario", str, None, "For a checkpoint of openai/maddpg, which does not name it.")
    flags.add("options", dict, None, "That scenario's NAME=VALUE. May be repeated.")
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    [run] = runs_named(flags.parse(arguments), most=1)
    for path in api.load(run, **flags.given(["scenario", "options"])).export(flags.output):
        print(f"Wrote {path}")
