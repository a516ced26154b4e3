"""Follows the tutorial in full, and keeps its pictures and its scores on each test day.

python benchmarks/microgrid.py FOLDER [more flags for its sweeps]

The commands are read from docs/tutorial.md, and run in FOLDER. Give the same FOLDER to resume.
The task is then learned with two more seeds, from scratch, and with a smaller logit penalty.
"""

import contextlib
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from timing import ROOT, store

import maddpg_tf

METRICS = ("bill_sum", "overload_sum", "grid_max")
BASELINES = ("examples/microgrid.py:timetable", "examples/microgrid.py:programme", "random")
TEST_DAYS = range(330, 390)
SWEEP = "sweep --env examples/microgrid.py:Microgrid --at-most overload_sum=1 --num-steps 200000"
MORE_SEEDS = (
    f"{SWEEP} --init-from {BASELINES[0]} --seeds 4-5 --eval-every 10000 --eval-cases day=300-329 "
    "--label 'More seeds' --save-dir runs/more"
)
FROM_SCRATCH = f"{SWEEP} --seeds 1-5 --label 'From scratch' --save-dir runs/scratch"
SMALL_PENALTY = (
    f"{SWEEP} --logit-penalty 0.001 --seeds 1-3 --label 'Small penalty' --save-dir runs/small"
)


def follow_the_tutorial(for_the_sweep: list[str]) -> None:
    text = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8").replace("\\\n", " ")
    commands = re.findall(r"^maddpg-tf (.+)", text, re.MULTILINE)
    for line in [*commands, MORE_SEEDS, FROM_SCRATCH, SMALL_PENALTY]:
        words = shlex.split(line, comments=True) + for_the_sweep * line.startswith("sweep")
        subprocess.run([sys.executable, "-m", "maddpg_tf", *words], check=True)


def scores() -> list[dict[str, object]]:
    how = {"cases": [{"day": day} for day in TEST_DAYS], "columns": METRICS}
    found: list[dict[str, object]] = []
    runs = ["runs/microgrid", "runs/more", "runs/scratch", "runs/small"]
    table = maddpg_tf.compare([*runs, *BASELINES], **how)
    values = table.results.groupby(["method", "metric"]).value.agg(list)
    for row in table.settings:
        own = {k: np.reshape(values[row.method, k], (-1, len(TEST_DAYS))) for k in METRICS}
        for run, day in np.ndindex(own["bill_sum"].shape):
            place = {"method": row.method, "steps": row.after, "run": run, "day": TEST_DAYS[day]}
            found.append(place | {name: round(own[name][run, day], 3) for name in METRICS})
    return found


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    (folder / "examples").mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "examples" / "microgrid.py", folder / "examples")
    with contextlib.chdir(folder):
        follow_the_tutorial(sys.argv[2:])
        store(ROOT / "results" / "microgrid.csv", scores())
    for picture in folder.glob("*.png"):
        shutil.copy(picture, ROOT / "docs" / "pictures" / f"microgrid_{picture.name}")


if __name__ == "__main__":
    main()
