"""Usage: maddpg-tf train --scenario NAME [flags]
       maddpg-tf train --env FILE.py:NAME [flags]
       maddpg-tf train --algorithm a3c --env CartPole-v1 [flags]
       maddpg-tf train --restore --load-dir DIR

A default that is `by recipe` depends on the recipe, the algorithm and the task. Beside it stands
its value for MADDPG in a built-in scenario. A run's config.json has the values that it got.
"""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from maddpg_tf.cli import replaying
from maddpg_tf.cli.flags import Flags, command_line
from maddpg_tf.cli.progress import Display, described, duration
from maddpg_tf.config.resolving import FIELDS, SHORTHANDS
from maddpg_tf.core.records import Builders
from maddpg_tf.errors import UserError
from maddpg_tf.figures.curves import headline
from maddpg_tf.figures.published import comparable_scenario, released_code
from maddpg_tf.runs.files import as_path, check_writable
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.runs.pickles import write_curves
from maddpg_tf.system.runtime import importing
from maddpg_tf.system.stopping import Stopped
from maddpg_tf.training.request import noted, read_request

if TYPE_CHECKING:
    from maddpg_tf.training.run import Training

HINT = (
    "Name a scenario with --scenario, and a run with --load-dir. A switch takes no value: write "
    "--NAME or --no-NAME."
)


def define(usage: str = __doc__, hint: str = HINT) -> Flags:
    flags = Flags(usage, most=0, hint=hint)
    flags.add_all_settings()
    flags.group("Saving and restoring")
    flags.add("save_dir", str, None, "The run's folder. Unset: a new one under runs/.")
    flags.add("load_dir", str, None, "The run or checkpoint to load. Unset: --save-dir.")
    flags.add("restore", bool, False, "Resume a run, or fork it into another --save-dir.")
    flags.group("The machine")
    flags.add_threads()
    flags.add("device", str, "cpu", "Where MADDPG trains: cpu, gpu or gpu:N. A GPU is untested.")
    flags.group("As in openai/maddpg")
    flags.add("exp_name", str, None, "Also write the original's reward pickles, under this name.")
    flags.add("plots_dir", str, "learning_curves", "Where those pickles go.")
    replaying.define(flags)
    return flags


def main(flags: Flags) -> None:
    given = flags.given([*FIELDS, *SHORTHANDS])
    if flags.display or flags.benchmark:
        replaying.main(flags, given)
        return
    if flags.exp_name:
        check_writable((Path(flags.plots_dir).expanduser() / flags.exp_name).parent)
    load_dir = as_path(flags.load_dir)
    if flags.restore and not (load_dir or flags.save_dir):
        load_dir = RunFolder.newest().path
        print(f"Using the newest run, {load_dir}.")
    request = read_request(given, as_path(flags.save_dir), load_dir, flags.restore, flags.device)

    with noted(request):
        with importing():
            from maddpg_tf.training.run import Training

        training = Training(request, None, Builders(), flags.exp_name)
    _announce(training)
    try:
        _train(training)
    finally:
        if flags.exp_name and (rewards := training.folder.logs["rewards"].read()):
            write_curves(Path(flags.plots_dir).expanduser(), flags.exp_name, rewards)
    _report(training)


def _announce(training: "Training") -> None:
    settings = training.settings
    print(
        f"Training {settings.task} for {settings.length:,} {settings.unit}, "
        f"recipe {settings.recipe}, seed {settings.seed}.",
        f"Run folder: {training.folder.path}",
        *training.loop.summary(),
        *training.notes,
        sep="\n",
        flush=True,
    )


def _train(training: "Training") -> None:
    resume = command_line("train", "--restore", "--load-dir", training.folder.path)
    try:
        with (
            contextlib.closing(
                Display(training.settings, training.loop.log.position, training.baseline)
            ) as display,
            contextlib.closing(training.run()) as rounds,
        ):
            for progress in rounds:
                display.show(progress)
    except Stopped as stop:
        place = f"{training.loop.log.position:,} {training.settings.unit}"
        print(f"Stopped and saved at {place}. To resume:\n  {resume}")
        sys.exit(128 + stop.signal_number)
    except (UserError, BrokenPipeError):
        raise
    except Exception as error:
        error.add_note(f"The run so far is saved. To resume:\n  {resume}")
        raise


def _report(training: "Training") -> None:
    folder, settings = training.folder, training.settings
    rewards = folder.logs["rewards"].read()
    print(f"Finished {settings.length:,} {settings.unit} in {duration(training.seconds)}.")
    if not rewards:
        return
    last = {name: column[-1] for name, column in rewards.items()}
    for name in headline(last, settings.reset_outside_arena):
        line = f"  {described(last, name)}"
        if band := released_code(comparable_scenario(settings), name):
            nearest, mean, deviation = band.nearest(last["episode"])
            line += f"   released code at {nearest:,.0f} episodes: {mean:.2f} +/- {deviation:.2f}"
        print(line)
    for line in training.conclusions:
        print(line)
    print(f"Learning curve: {folder.curve}")
    print(f"To evaluate them: {command_line('evaluate', folder.path)}")
    if training.can_draw:
        print(f"To see them play: {command_line('render', folder.path)}")
