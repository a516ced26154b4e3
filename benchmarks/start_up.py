"""The seconds from Enter through the first update, and those of a sweep of short runs.

python benchmarks/start_up.py [--other CHECKOUT]

Everything runs on one core, in alternating rounds, after one round that is not timed. `--other`
adds another checkout of maddpg-tf. It writes start_up.csv. Run it on a quiet machine.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import CORES, ENVIRONMENT, ROOT, Program, commit_of, parser, store, train

from maddpg_tf.config.resolving import resolve

SHORT = ["--scenario", "simple_spread", "--recipe", "fast", "--num-episodes", "640"]
SWEEP = [sys.executable, "-m", "maddpg_tf", "sweep", *SHORT, "--seeds", "1-4", "--jobs", "1"]
IMPORT = [sys.executable, "-c", "import tensorflow, keras; print('episodes 1')"]
NO_CACHE = {"MADDPG_TF_CACHE": ""}


def to_first_report(command: list, tree: Path = ROOT, variables: dict | None = None) -> float:
    with Program(command, warm_up=0, imports=[tree], variables=variables) as program:
        began = time.perf_counter()
        program.start()
        program.next_report()
        return time.perf_counter() - began


def whole_sweep(tree: Path) -> float:
    variables = os.environ | ENVIRONMENT | NO_CACHE | {"PYTHONPATH": str(tree)}
    with tempfile.TemporaryDirectory() as folder:
        began, command = time.perf_counter(), [*SWEEP, "--save-dir", "runs"]
        subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__":
    options = parser(__doc__, rounds=5)
    options.add_argument("--other", type=Path, help="another checkout's top folder")
    flags = options.parse_args()
    os.sched_setaffinity(0, CORES[:1])
    settings = resolve(scenario="simple_tag")
    episodes = (settings.warmup + settings.update_every) // settings.episode_limit
    tag = train("--scenario", "simple_tag", "--save-rate", episodes)
    jobs = {
        "Importing TensorFlow and Keras": partial(to_first_report, IMPORT),
        "Through the first update": partial(to_first_report, tag),
        "Through the first update, with no cache": partial(to_first_report, tag, ROOT, NO_CACHE),
        "Four short runs, with no cache": partial(whole_sweep, ROOT),
    }
    if flags.other:
        other, commit = flags.other.absolute(), commit_of(flags.other)
        jobs[f"Through the first update, in {commit}"] = partial(to_first_report, tag, other)
        jobs[f"Four short runs, in {commit}"] = partial(whole_sweep, other)
    jobs["Through the first update"]()
    rows, order = [], list(jobs)
    for number in range(1, flags.rounds + 1):
        rows += [{"job": k, "round": number, "seconds": round(jobs[k](), 2)} for k in order]
        order.reverse()
    store(flags.output / "start_up.csv", rows)
