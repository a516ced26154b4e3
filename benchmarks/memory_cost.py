"""What an update costs with a memory, beside one without on as many steps.

python benchmarks/memory_cost.py

It takes the processor time of each learner's updates in alternating rounds, and writes
results/memory/cost.csv.
"""

import contextlib
import csv
import tempfile
import time
from pathlib import Path

from memory import TASKS, settings_of
from suite import ROOT

from maddpg_tf.core.records import Builders
from maddpg_tf.training.request import read_request
from maddpg_tf.training.run import Training

ROUNDS, CALLS = 5, 8
SAME = {"batch_size": 250, "warmup_steps": 1000, "overlap": False}


def ready(name: str, method: str, held: contextlib.ExitStack) -> Training:
    """A run that has made its first updates."""
    task, history = TASKS[name]
    folder = Path(held.enter_context(tempfile.TemporaryDirectory()))
    request = read_request(
        task.settings | settings_of(method, history) | SAME, folder, None, False, "cpu"
    )
    training = Training(request, None, Builders(), None)
    rounds = held.enter_context(contextlib.closing(training.run()))
    next(progress for progress in rounds if progress.updates)
    return training


def main() -> None:
    rows = [["task", "method", "round", "count", "seconds"]]
    for name in ("Recall", "Coasting"):
        with contextlib.ExitStack() as held:
            loops = {each: ready(name, each, held).loop for each in ("none", "history", "lstm")}
            for number in range(1, ROUNDS + 1):
                for method, loop in loops.items():
                    began = time.process_time()
                    for _ in range(CALLS):
                        loop.learner.update_round(loop.rng, 0.5)
                    seconds = round(time.process_time() - began, 4)
                    rows.append([name, method, number, CALLS * loop.updates_per_round, seconds])
    with (ROOT / "results" / "memory" / "cost.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
