"""Usage: maddpg-tf render [RUN] [--output play.gif]

A RUN is a run folder, or a checkpoint of openai/maddpg.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from maddpg_tf.cli.flags import Flags, path, runs_named
from maddpg_tf.cli.playing import define_play, home_run, open_run, sides
from maddpg_tf.records import Policy
from maddpg_tf.runs.files import check_writable
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.settings import TASK, check_play

if TYPE_CHECKING:
    from maddpg_tf.envs.opening import Env

EPISODES = 5
WATCHED = 1000  # episodes in a window, unless it is closed


def define() -> Flags:
    flags = Flags(__doc__)
    flags.add("output", str, None, "The GIF. Unset: play.gif in the run's folder.")
    flags.add("display", bool, False, "Open a window instead, where there is a display.")
    define_play(flags, EPISODES)
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    if runs := flags.parse(arguments):
        runs_named(runs, most=1)
    check_play(flags.episodes, flags.seed)
    run = home_run(runs, [flags.adversaries, flags.good])
    output = path(flags.output) or _gif_of(run)
    if not flags.display:
        check_writable(output.parent)
    home, env = open_run(run, flags.given(TASK), pictures=True)

    from maddpg_tf.analysis.pictures import has_window, pictures, show, write_gif
    from maddpg_tf.matches import line_up

    policies = line_up(home, *sides(flags, runs))
    frames = pictures(env, policies, flags.episodes, flags.seed, flags.greedy)
    if flags.display and has_window():
        show(frames)
        return
    write_gif(frames, output)
    print("There is no display. " * flags.display + f"Wrote {output}.")


def watch(env: "Env", policies: Sequence[Policy], run: Path, seed: int, greedy: bool) -> None:
    """In a window until it is closed; or, with no display, as a GIF."""
    from maddpg_tf.analysis.pictures import has_window, pictures, show, write_gif

    if has_window():
        show(pictures(env, policies, WATCHED, seed, greedy))
    else:
        write_gif(pictures(env, policies, EPISODES, seed, greedy), _gif_of(run))
        print(f"There is no display. Wrote {_gif_of(run)}.")


def _gif_of(run: Path) -> Path:
    return (run if RunFolder(run).holds_run else Path()) / "play.gif"
