"""Trains the default settings on tasks like those that users bring, beside each task's own rule.

python benchmarks/rules.py [TASK...] [--seeds 1 2 3]
python benchmarks/rules.py --from-rule --set num_steps=50000
python benchmarks/rules.py --set algorithm=ddpg
python benchmarks/rules.py --checkout FOLDER   # another version trains, and this one evaluates

A run and its rule play the same episodes. Each result goes into results/suite/rules.csv as it
comes, and those that are there already are not run again. Tune on seeds from 100, and never on the
tasks that are set aside.
"""

import argparse
import logging
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from suite import FIVE, RESULTS, ROOT, label_of, store, stored

import maddpg_tf
from maddpg_tf.cli.flags import as_flags
from maddpg_tf.config.fields import literal
from maddpg_tf.evaluation.intervals import difference

COLUMNS = "task seed set steps ours rule half_width cpu_seconds".split()
EXAMPLES = ROOT / "examples"


class Task(NamedTuple):
    file: Path
    name: str
    rule: str = "rule"
    episodes: int = 200

    @property
    def env(self) -> str:
        return f"{self.file}:{self.name}"


TUNED_ON = {
    "offloading": Task(EXAMPLES / "offloading.py", "Offloading", episodes=50),
    "radios": Task(EXAMPLES / "radios.py", "D2DEnv", "heuristic"),
    "supply_chain": Task(EXAMPLES / "supply_chain.py", "SupplyChain"),
    "signals": Task(EXAMPLES / "signals.py", "Signals"),
}
SET_ASIDE = {
    "charging": Task(EXAMPLES / "charging.py", "Charging"),
    "caching": Task(EXAMPLES / "caching.py", "Caching"),
    "cloud": Task(EXAMPLES / "cloud.py", "Cloud"),
}
TASKS = TUNED_ON | SET_ASIDE


def trained_by(checkout: Path, folder: Path, settings: dict) -> maddpg_tf.Run:
    flags = [*as_flags(settings), "--save-dir", folder, *["--restore"] * folder.exists()]
    subprocess.run([sys.executable, "-m", "maddpg_tf", "train", *flags], cwd=checkout, check=True)
    return maddpg_tf.load(folder)


def measure(
    name: str, changes: dict, from_rule: bool, seed: int, flags: argparse.Namespace
) -> None:
    """Unless the output has it. A run that was stopped is resumed."""
    named = changes | ({"init_from": "rule"} if from_rule else {})
    named |= {"checkout": flags.checkout.name} if flags.checkout else {}
    task, label = TASKS[name], label_of(named)
    if (name, label, seed) in stored(flags.output):
        return
    rule, folder = f"{task.file}:{task.rule}", flags.save_dir / f"{name} {label} {seed}"
    given = {"env": task.env, "num_steps": 100_000} | changes
    given |= {"init_from": rule} if from_rule else {}
    if flags.checkout:
        run, seconds = trained_by(flags.checkout, folder.absolute(), given | {"seed": seed}), ""
    else:
        began = time.process_time()
        run = maddpg_tf.train(save_dir=folder, restore=folder.exists(), seed=seed, **given)
        seconds = round(time.process_time() - began)
    table = maddpg_tf.compare([run, rule], columns=["return_total"], episodes=task.episodes)
    ours, theirs = table.results.value.to_numpy().reshape(2, 1, -1)
    numbers = ours.mean(), theirs.mean(), difference(ours, theirs).half
    store([name, seed, label, run.settings.length, *numbers, seconds], flags.output, COLUMNS)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"any of: {', '.join(TASKS)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=FIVE)
    parser.add_argument("--from-rule", action="store_true")
    parser.add_argument("--checkout", type=Path, help="its folder's name labels the results")
    parser.add_argument("--set", nargs="+", default=[], help="NAME=VALUE")
    parser.add_argument("--output", type=Path, default=RESULTS / "rules.csv")
    parser.add_argument("--save-dir", type=Path, default=Path("runs/rules"), help="to resume in")
    flags = parser.parse_args()
    logging.getLogger("maddpg_tf").setLevel("WARNING")
    changes = {key: literal(value) for key, value in (each.split("=") for each in flags.set)}
    for seed in flags.seeds:
        for name in flags.tasks or TASKS:
            measure(name, changes, flags.from_rule, seed, flags)


if __name__ == "__main__":
    main()
