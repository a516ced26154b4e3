"""Usage: maddpg-tf export [RUN] [--output DIR]

Writes each actor as a .keras file and as a SavedModel, from raw observations to actions.
"""

from collections.abc import Sequence

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags, at_most_one, runs_named
from maddpg_tf.cli.playing import define_checkpoint


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add(
        "output", str, None, "The folder. Unset: export/ (or best/export/) in the run's folder."
    )
    flags.add("tflite", bool, False, "Write .tflite files instead, which run without TensorFlow.")
    define_checkpoint(flags)
    flags.add("scenario", str, None, "For a checkpoint of openai/maddpg, which does not name it.")
    flags.add("options", dict, None, "That scenario's NAME=VALUE. May be repeated.")
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    [run] = runs_named(at_most_one(flags.parse(arguments)))
    opened = api.load(run, **flags.given(["scenario", "options", "checkpoint"]))
    for path in opened.export(flags.output, tflite=flags.tflite):
        print(f"Wrote {path}")
