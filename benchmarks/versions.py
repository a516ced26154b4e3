"""Checks that a change has kept the speed and the results of another checkout of maddpg-tf.

python benchmarks/versions.py --other CHECKOUT

It trains each MADDPG recipe, and one environment that is stepped from Python, with both trees on
one core. It prints this tree's time as a multiple of the other's, and whether their rewards.csv are
the same apart from `seconds`. The exit status is 1 if they are not. It writes versions.csv, which
is for you and is not kept in the repository. Run it on a quiet machine.
"""

import csv
import statistics
import sys
from pathlib import Path

from timing import ROOT, Program, parser, ready, store, train, turns

TAG = ("--scenario", "simple_tag")
MAPPING = ("--env", f"{ROOT / 'examples' / 'mapping.py'}:Mapping", "--action-size", 2)
WARM_UP = 2000  # steps before the first update. Timing begins with the next row after it.
TASKS = {  # a row of the log is a turn, of about half a second
    "layer_norm": (*TAG, "--recipe", "layer_norm", "--save-rate", 160),
    "openai": (*TAG, "--recipe", "openai", "--save-rate", 160),
    "fast": (*TAG, "--recipe", "fast", "--save-rate", 640),
    "tutorial": (*TAG, "--recipe", "tutorial", "--save-rate", 500),
    "stepped": (*MAPPING, "--recipe", "openai", "--save-rate", 120),
}


def rewards(program: Program) -> list[dict[str, str]]:
    """Up to its last report."""
    with (program.folder / "run" / "rewards.csv").open(encoding="utf-8", newline="") as file:
        rows = [row | {"seconds": ""} for row in csv.DictReader(file)]
    return [row for row in rows if int(row["steps"]) <= program.count]


def compare(task: str, other: Path, rounds: int) -> list[dict[str, object]]:
    command = train(*TASKS[task], "--warmup-steps", WARM_UP, "--save-dir", "run")
    programs = {
        name: Program(command, WARM_UP + 1, unit="step", imports=[tree])
        for name, tree in (("this", ROOT), ("other", other))
    }
    with ready(programs.values()):
        rows = [{"task": task, "tree": name} | turn for name, turn in turns(programs, rounds)]
        ours, theirs = map(rewards, programs.values())
    same = len(ours) > rounds and ours == theirs
    paces = [[r["seconds"] / r["count"] for r in rows if r["tree"] == name] for name in programs]
    ratios = [this / that for this, that in zip(*paces, strict=True)]
    print(
        f"{task:10} takes {statistics.median(ratios):.2f} times as long "
        f"({min(ratios):.2f} to {max(ratios):.2f} by round); "
        f"{len(ours)} rows of rewards.csv are {'the same' if same else 'DIFFERENT'}",
        flush=True,
    )
    return [row | {"same_rewards": same} for row in rows]


def main() -> None:
    options = parser(__doc__, rounds=7)
    options.add_argument("--other", type=Path, required=True, help="another checkout's top folder")
    options.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    options.set_defaults(output=ROOT / "runs")
    flags = options.parse_args()
    if not (flags.other / "maddpg_tf" / "__main__.py").exists():
        options.error(f"{flags.other} is not a checkout of maddpg-tf")
    other = flags.other.absolute()
    rows = [row for task in flags.tasks for row in compare(task, other, flags.rounds)]
    store(flags.output / "versions.csv", rows)
    sys.exit(0 if all(row["same_rewards"] for row in rows) else 1)


if __name__ == "__main__":
    main()
