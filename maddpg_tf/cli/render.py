"""Usage: maddpg-tf render [RUN] [--output play.gif]

A RUN is a run folder, or a checkpoint of openai/maddpg.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from maddpg_tf.cli.flags import Flags, runs_named
from maddpg_tf.cli.playing import define_play, home_run, open_run, sides
from maddpg_tf.config.settings import TASK, check_play
from maddpg_tf.runs.files import as_path, check_writable
from maddpg_tf.runs.folder import RunFolder

if TYPE_CHECKING:
    from maddpg_tf.analysis.episodes import Episodes

EPISODES = 5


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
    output = as_path(flags.output) or gif_of(run)
    if not flags.display:
        check_writable(output.parent)
    with open_run(run, flags.given(TASK), pictures=True) as (home, env):
        from maddpg_tf.agents.matches import line_up
        from maddpg_tf.analysis.episodes import play

        policies = line_up(home, *sides(flags, runs))
        watch(play(env, policies, flags.episodes, flags.seed, flags.greedy), flags.display, output)


def watch(episodes: "Episodes", window: bool, output: Path) -> None:
    """In a window if one is wanted and there is a display, and otherwise as a GIF."""
    from maddpg_tf.analysis.pictures import has_window, show, write_gif

    if window and has_window():
        show(episodes.pictures())
    else:
        write_gif(episodes.pictures(), output)
        print(f"There is no display. Wrote {output}." if window else f"Wrote {output}.")


def gif_of(run: Path) -> Path:
    return (run if RunFolder(run).holds_run else Path()) / "play.gif"
