"""Usage: maddpg-tf record [RUN] [--output episodes.csv]

Plays episodes, and writes each agent's observation, action, reward and info at every step.
"""

from collections.abc import Sequence

from maddpg_tf.cli.flags import Flags, at_most_one
from maddpg_tf.cli.playing import define_play, episodes_asked, to_play


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, "episodes.csv", "A .csv table, or .npz for NumPy's arrays.")
    define_play(flags, episodes=10)
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    run, play = to_play(flags, at_most_one(flags.parse(arguments)))
    run.record(flags.output, episodes := episodes_asked(flags), **play)
    actions = "greedy" if play["greedy"] else "sampled"
    print(f"Wrote {episodes:,} episodes with {actions} actions to {flags.output}.")
