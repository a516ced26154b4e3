"""`train --display` and `train --benchmark`, which load and play as in the original."""

from pathlib import Path
from typing import Any

from maddpg_tf.cli.flags import Flags, runs_named
from maddpg_tf.cli.playing import open_run
from maddpg_tf.cli.render import gif_of, play
from maddpg_tf.config.resolving import resolve
from maddpg_tf.config.settings import TASK, Settings
from maddpg_tf.errors import UserError
from maddpg_tf.runs.files import check_writable
from maddpg_tf.runs.pickles import write_pickle

MAX_BENCHMARK_STEPS = 10**7


def define(flags: Flags) -> None:
    flags.add("display", bool, False, "Load and show the agents, in place of training.")
    flags.add("benchmark", bool, False, "Load, play and write the original's benchmark pickle.")
    flags.add("benchmark_iters", int, 100_000, "Steps to play for --benchmark.")
    flags.add("benchmark_dir", str, "benchmark_files", "Where that pickle goes.")


def main(flags: Flags, given: dict[str, Any]) -> None:
    resolve(**given)
    if not 1 <= flags.benchmark_iters <= MAX_BENCHMARK_STEPS:
        raise UserError(f"--benchmark-iters must be between 1 and {MAX_BENCHMARK_STEPS:,}.")
    named = flags.load_dir or flags.save_dir
    [run] = runs_named([named] if named else [])
    task = {name: value for name, value in given.items() if name in TASK}
    output = Path(flags.benchmark_dir).expanduser() / f"{flags.exp_name or run.absolute().name}.pkl"
    if flags.benchmark:
        check_writable(output.parent)
    trained, env = open_run(run, task, pictures=not flags.benchmark)
    seed = given.get("seed", Settings.seed)
    if not flags.benchmark:
        play(env, trained.policies(), None, seed, greedy=False, window=True, output=gif_of(run))
        return
    from maddpg_tf.analysis.benchmark import benchmark

    records = benchmark(env, trained.policies(), flags.benchmark_iters, seed)
    write_pickle(output, records)
    print(f"Wrote {len(records):,} episodes to {output}. `evaluate` gives named metrics.")
