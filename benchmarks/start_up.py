"""The seconds from Enter through the first update, and those of a sweep of short runs.

python benchmarks/start_up.py

Everything runs on one core, in alternating rounds, after one round that is not timed. It writes
start_up.csv. Run it on a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

from timing import CORES, ENVIRONMENT, ROOT, Program, parser, store, train

from maddpg_tf.config.resolving import resolve

SHORT = ["--scenario", "simple_spread", "--recipe", "fast", "--num-episodes", "640"]
SWEEP = [sys.executable, "-m", "maddpg_tf", "sweep", *SHORT, "--seeds", "1-4", "--jobs", "1"]
IMPORT = [sys.executable, "-c", "import tensorflow, keras; print('episodes 1')"]
NO_CACHE = {"MADDPG_TF_CACHE": ""}


def to_first_report(command: list, variables: dict | None = None) -> float:
    with Program(command, warm_up=0, imports=[ROOT], variables=variables) as program:
        began = time.perf_counter()
        program.start()
        program.next_report()
        return time.perf_counter() - began


def whole_sweep() -> float:
    variables = os.environ | ENVIRONMENT | NO_CACHE | {"PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory() as folder:
        began, command = time.perf_counter(), [*SWEEP, "--save-dir", "runs"]
        subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    flags = parser(__doc__, rounds=5).parse_args()
    os.sched_setaffinity(0, CORES[:1])
    settings = resolve(scenario="simple_tag")
    episodes = (settings.warmup + settings.update_every) // settings.episode_limit
    tag = train("--scenario", "simple_tag", "--save-rate", episodes)
    jobs = {
        "Importing TensorFlow and Keras": partial(to_first_report, IMPORT),
        "Through the first update": partial(to_first_report, tag),
        "Through the first update, with no cache": partial(to_first_report, tag, NO_CACHE),
        "Four short runs, with no cache": whole_sweep,
    }
    jobs["Through the first update"]()
    rows, order = [], list(jobs)
    for number in range(1, flags.rounds + 1):
        rows += [{"job": k, "round": number, "seconds": round(jobs[k](), 2)} for k in order]
        order.reverse()
    store(flags.output / "start_up.csv", rows)
