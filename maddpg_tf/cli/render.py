"""Usage: maddpg-tf render [RUN] [--output play.gif]

A RUN is a run folder, or a checkpoint of openai/maddpg.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import define_play, episodes_of, one_run
from maddpg_tf.config.settings import check_gif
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
    runs = flags.parse(arguments)
    if not flags.display:
        check_gif(flags.episodes)
    run = one_run(flags, runs)
    output = as_path(flags.output) or gif_of(run)
    if not flags.display:
        check_writable(output.parent)
    with episodes_of(flags, run, runs, pictures=True) as episodes:
        watch(episodes, flags.display, output)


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
