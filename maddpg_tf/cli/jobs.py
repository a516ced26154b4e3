"""What `sweep`, `tune` and `reproduce` share: seeds, --vary, where runs go, and progress."""

import contextlib
import re
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from maddpg_tf.cli.flags import Flags, name_and_values, say
from maddpg_tf.cli.progress import duration
from maddpg_tf.config.fields import kind_of, literal
from maddpg_tf.config.resolving import FIELDS, SHORTHANDS
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.applied import OPTION
from maddpg_tf.errors import UserError, flag, unknown
from maddpg_tf.studies.running import run_jobs
from maddpg_tf.studies.sweep import MAX_JOBS, TABLES, Job, cores_to_use, table_and_entry
from maddpg_tf.system.stopping import handling

NAMES = [name for name in (*FIELDS, *SHORTHANDS) if name != "seed"]
LISTS = "Write lists with commas and no spaces."


def define(flags: Flags) -> None:
    flags.add("jobs", int, None, "Cores to use here, one per run or worker. Unset: all that fit.")
    flags.add("ray_address", str, None, "Run on a Ray cluster: [ray://]HOST:PORT, or auto.")


def define_with_settings(flags: Flags, kept: str) -> None:
    """For a command that takes the settings of `train`. `kept` is what its folder holds."""
    flags.add("save_dir", str, None, f"The folder of the {kept}. Unset: a new one under runs/.")
    define(flags)
    flags.add_all_settings(but=["seed"])


def varied_in(texts: Sequence[str], fixed: dict[str, Any]) -> dict[str, list]:
    varied: dict[str, list] = {}
    for text in texts:
        name, pieces = name_and_values(text)
        setting, dot, entry = name.removeprefix("--").partition(".")
        name = setting.replace("-", "_") + dot + entry
        name = name.replace("-", "_") if name.startswith(OPTION) else name  # which is a keyword
        if name == "seed":
            raise UserError("Give the seeds as --seeds.")
        table, entry = table_and_entry(name)
        if prefixes := [prefix for prefix, each in TABLES.items() if each == (table or name)]:
            if not entry:
                example = f"{prefixes[0]}NAME={','.join(pieces)}"
                raise UserError(f"Say which one to vary, as in --vary {example}.")
        elif name not in NAMES:
            hint = f"For an option of the task, write {OPTION}{name}." * (not dot)
            raise UserError(f"{unknown('setting', name, NAMES)} {hint}".strip())
        if name in varied or name in fixed or entry in fixed.get(table, ()):
            given = name if table else flag(name)
            raise UserError(f"{given} is given twice. List all its values in one --vary.")
        is_text = name in FIELDS and kind_of(FIELDS[name]) is str
        varied[name] = pieces if is_text else [*map(literal, pieces)]
    return varied


def seeds_in(text: str) -> list[int]:
    seeds: list[int] = []
    for piece in text.replace(" ", "").strip(",").split(","):
        if not (match := re.fullmatch(r"(\d+)(?:-(\d+))?", piece)):
            raise UserError(f"--seeds takes numbers and ranges, as in 1,2,7-9, not {text!r}.")
        first, last = (Settings(seed=int(each or match[1])).seed for each in match.groups())
        if not 0 <= last - first < MAX_JOBS:
            raise UserError(f"--seeds {piece} must go upwards, over at most {MAX_JOBS:,} seeds.")
        seeds += range(first, last + 1)
    return list(dict.fromkeys(seeds))


def run(flags: Flags, jobs: Sequence[Job], root: Path) -> list[str]:
    """Returns the names of those that failed."""
    ends = run_jobs(list(jobs), root, flags.ray_address or cores_to_use(flags.jobs))
    failed, began = [], time.monotonic()
    with stoppable(root), contextlib.closing(ends):
        for k, (job, error) in enumerate(ends, 1):
            failed += [job.name] if error else []
            place = f"[{k}/{len(jobs)}, {duration(time.monotonic() - began)}]"
            print(place, job.name, f"failed: {error}" if error else "finished", flush=True)
    return failed


@contextlib.contextmanager
def stoppable(root: Path) -> Iterator[None]:
    """By Ctrl-C or SIGTERM."""
    try:
        with handling(signal.default_int_handler, signal.SIGTERM):
            yield
    except KeyboardInterrupt:
        say(f"Stopped. The same command resumes, given --save-dir {root}.")
        sys.exit(130)


def exit_if_any(failed: Sequence[str]) -> None:
    if failed:
        say(f"Failed: {', '.join(failed)}. The same command tries those again.")
        sys.exit(1)
