"""Usage: maddpg-tf record [RUN] [--output episodes.csv]

Plays episodes, and writes each agent's observation, action, reward and info at every step.
"""

from collections.abc import Sequence

from maddpg_tf.analysis.recording import check_recording, write_recording
from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import define_play, episodes_of, one_run
from maddpg_tf.runs.files import as_path


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, "episodes.csv", "A .csv table, or .npz for NumPy's arrays.")
    define_play(flags, episodes=10)
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    runs = flags.parse(arguments)
    home, output = one_run(flags, runs), as_path(flags.output)
    assert output
    check_recording(output)
    with episodes_of(flags, home, runs) as episodes:
        write_recording(episodes.record(), output)
    actions = "greedy" if flags.greedy else "sampled"
    print(f"Wrote {flags.episodes:,} episodes with {actions} actions to {output}.")
