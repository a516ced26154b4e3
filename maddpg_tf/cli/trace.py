"""Usage: maddpg-tf trace [RUN...] [random] [FILE.py:RULE] [--column NAME] [--output trace.png]

Draws one episode step by step, as each of them plays it. A RUN is a run folder, or a folder of
them, of which each setting's lowest seed plays.
"""

from maddpg_tf.cli import plot
from maddpg_tf.cli.flags import Flags, runs_named
from maddpg_tf.cli.playing import define_some
from maddpg_tf.config.settings import Settings
from maddpg_tf.figures.canvas import FORMATS, written
from maddpg_tf.studies.drawing import trace


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", list, ["trace.png"], "The figure: .png, .svg or .pdf. May be repeated.")
    flags.add(
        "columns",
        list,
        None,
        "observation_K, action_K, reward, or a number in info. May be repeated. Unset: the actions "
        "and the reward.",
    )
    flags.add("agents", list, None, "Draw only this agent. May be repeated.")
    flags.add("cases", str, None, "The episode, as in day=12. It goes to reset(options=CASE).")
    flags.add("seed", int, Settings.seed, "Seed of the episode and of the sampling.")
    define_some(flags, "greedy", "checkpoint", "options")
    plot.define_look(flags)
    return flags


def main(flags: Flags) -> None:
    runs = flags.arguments or runs_named([])
    names = ("columns", "agents", "cases", "seed", "greedy", "checkpoint", "options")
    paths = plot.outputs(flags, FORMATS)
    figure = trace(runs, **flags.given(names), **plot.look(flags))
    for output in paths:
        written(figure, output)
        print(f"Wrote {output}.")
