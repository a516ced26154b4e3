"""Usage: maddpg-tf render [RUN] [--output play.gif]

A RUN is a run folder, pretrained:SCENARIO for the agents that come with the package, or a
checkpoint of openai/maddpg.
"""

from pathlib import Path

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import ONE_RUN, define_play, episodes_asked, to_play
from maddpg_tf.config.settings import check_gif
from maddpg_tf.runs.folder import RunFolder

EPISODES = 5


def define() -> Flags:
    flags = Flags(__doc__, most=1, hint=ONE_RUN)
    flags.add("output", str, None, "The GIF. Unset: play.gif in the run's folder.")
    flags.add("display", bool, False, "Open a window instead, where there is a display.")
    define_play(flags, EPISODES)
    return flags


def main(flags: Flags) -> None:
    if not flags.display:
        check_gif(episodes_asked(flags))
    watch(*to_play(flags), episodes_asked(flags), flags.display, flags.output)


def watch(run: api.Run, play: api.Play, episodes: int, window: bool, output: str | None) -> None:
    """In a window if one is wanted and there is a display, and otherwise as a GIF."""
    from maddpg_tf.evaluation.frames import has_window, show

    if window and has_window():
        with run._play(episodes, pictures=True, **play) as played:
            return show(played.pictures())
    own = RunFolder(run.path)
    folder = own.path if own.holds_run and not own.is_shipped else Path()
    path = run.render(output or folder / "play.gif", episodes, **play)
    print(f"There is no display. Wrote {path}." if window else f"Wrote {path}.")
