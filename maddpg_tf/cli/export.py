"""Usage: maddpg-tf export [RUN] [--output DIR]

Writes each actor as a .keras file and as a SavedModel, from raw observations to actions.
"""

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags, runs_named
from maddpg_tf.cli.playing import ONE_RUN, define_some


def define() -> Flags:
    flags = Flags(__doc__, most=1, hint=ONE_RUN)
    flags.add(
        "output", str, None, "The folder. Unset: export/ (or best/export/) in the run's folder."
    )
    flags.add("tflite", bool, False, "Write .tflite files instead, which run without TensorFlow.")
    define_some(flags, "checkpoint", "scenario")
    flags.add("options", dict, None, "That scenario's NAME=VALUE. May be repeated.")
    return flags


def main(flags: Flags) -> None:
    [run] = runs_named(flags.arguments)
    opened = api.load(run, **flags.given(["scenario", "options", "checkpoint"]))
    for path in opened.export(flags.output, tflite=flags.tflite):
        print(f"Wrote {path}")
