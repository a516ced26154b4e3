"""Usage: maddpg-tf record [RUN] [--output episodes.csv]

Plays episodes, and writes each agent's observation, action, reward and info at every step.
"""

from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import ONE_RUN, define_play, episodes_asked, to_play


def define() -> Flags:
    flags = Flags(__doc__, most=1, hint=ONE_RUN)
    flags.add("output", str, "episodes.csv", "A .csv table, or .npz for NumPy's arrays.")
    define_play(flags, episodes=10)
    return flags


def main(flags: Flags) -> None:
    run, play = to_play(flags)
    run.record(flags.output, episodes := episodes_asked(flags), **play)
    actions = "greedy" if play["greedy"] else "sampled"
    print(f"Wrote {episodes:,} episodes with {actions} actions to {flags.output}.")
