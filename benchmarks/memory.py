"""Trains with --lstm, with --history and with neither, on tasks that need a memory.

python benchmarks/memory.py [TASK...] [--methods lstm history] [--seeds 1 2 3]

Each result goes into results/memory/scores.csv as it comes, and those that are there are not run
again. Two tasks need `pip install popgym lbforaging`. Foraging takes about an hour for each run.
"""

import argparse
import logging
import tempfile
import time
from pathlib import Path

from suite import FIVE, ROOT, Task, over_time, results_of, store, stored

import maddpg_tf

POPGYM = {"env": "popgym:popgym-RepeatPreviousEasy-v0", "num_steps": 300_000}
FORAGING = {"env": "lbforaging:Foraging-2s-8x8-2p-2f-coop-v3", "team_reward": True}
# Each with the steps that --history shows.
TASKS = {
    "Recall": (over_time("over_time", "Recall"), 9),
    "Coasting": (over_time("over_time", "Coasting"), 2),
    "LongRecall": (over_time("remembering", "LongRecall"), 39),
    "Signposts": (over_time("remembering", "Signposts"), 39),
    "RepeatPreviousEasy": (Task(POPGYM), 4),
    "Foraging": (Task(FORAGING | {"num_steps": 2_000_000}, (1,), "return_total", 200), 9),
}
METHODS = ("lstm", "history", "none", "mappo_lstm")


def settings_of(method: str, history: int) -> dict:
    memory = {"history": history * (method == "history"), "lstm": method.endswith("lstm")}
    return memory | {"algorithm": "mappo" if method.startswith("mappo") else "maddpg"}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"any of: {', '.join(TASKS)}")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--seeds", type=int, nargs="+", default=FIVE)
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "memory" / "scores.csv")
    flags = parser.parse_args()
    logging.getLogger("maddpg_tf").setLevel("WARNING")
    runs = [(a, b, c) for a in flags.tasks or TASKS for b in flags.methods for c in flags.seeds]
    for name, method, seed in (run for run in runs if run not in stored(flags.output)):
        (task, history), began = TASKS[name], time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            settings = task.settings | settings_of(method, history)
            run = maddpg_tf.train(save_dir=folder, seed=seed, **settings)
            seconds, steps = round(time.process_time() - began), int(run.rewards["steps"][-1])
            store([name, seed, method, steps, *results_of(run, task), seconds], flags.output)


if __name__ == "__main__":
    main()
