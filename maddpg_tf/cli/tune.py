"""Usage: maddpg-tf tune --env FILE.py:NAME --save-dir DIR [--vary actor_lr=1e-4..1e-2] [flags]
       maddpg-tf tune FILE.py:RULE --env FILE.py:NAME --vary gain=0.5..8 [flags]

Searches for better settings with Optuna, and confirms the winner on fresh seeds beside the default.
Run it again to resume. It takes the settings of `train`, and those that you give stay fixed.
With a rule, it searches that rule's keywords on the validation episodes, and nothing trains.
"""

import contextlib
from typing import Any

from maddpg_tf.cli import jobs
from maddpg_tf.cli.flags import Flags, as_flags, command_line, name_and_values
from maddpg_tf.config.fields import literal
from maddpg_tf.runs.files import as_path
from maddpg_tf.studies.tuning.search import SEED, SEEDS, TRIALS, new_search


def define() -> Flags:
    flags = Flags(__doc__, most=1, hint=jobs.LISTS)
    flags.add("trials", int, TRIALS, "How many settings to try. The first is the default.")
    flags.add(
        "vary",
        list,
        None,
        "NAME=LOW..HIGH or NAME=A,B,... of a setting, of option.NAME, or of the rule's keyword. "
        "May be repeated. Unset: the learning rates, the discount, the width and the exploration, "
        "around their defaults.",
    )
    flags.add("seed", int, SEED, "The seed of every trial.")
    flags.add("seeds", str, f"{SEEDS[0]}-{SEEDS[-1]}", "Those that confirm the winner.")
    jobs.define_with_settings(flags, "search")
    return flags


def main(flags: Flags) -> None:
    rule = next(iter(flags.arguments), None)
    fixed = flags.given(jobs.NAMES)
    if rule:
        pairs = map(name_and_values, flags.vary or ())
        varied = {name: [*map(literal, values)] for name, values in pairs}
    else:
        varied = jobs.varied_in(flags.vary or (), fixed)
    search = new_search(
        rule,
        fixed | {"seed": flags.seed},
        {name: _range_or(values) for name, values in varied.items()},
        flags.trials,
        jobs.seeds_in(flags.seeds),
        as_path(flags.save_dir),
        flags.jobs,
        flags.ray_address,
    )
    resumable = contextlib.nullcontext() if rule else jobs.stoppable(search.root)
    with resumable, contextlib.closing(search.run()) as lines:
        for line in lines:
            print(line, flush=True)
    print(search.result)
    if rule:
        print(f'The rule with the values of the best trial:\n"{search.result.rule}"')
    else:
        print("To train with the settings of the best trial:")
        print(command_line("train", *as_flags(search.result.settings)))


def _range_or(values: list) -> Any:
    is_range = len(values) == 1 and ".." in str(values[0])
    return tuple(map(literal, values[0].split(".."))) if is_range else values
