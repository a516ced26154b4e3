"""Every algorithm on four scenarios, with the same short budget and five seeds.

python benchmarks/baselines.py [TASK...] [--methods MAPPO IPPO]

Each task's scores go to results/baselines/TASK.csv. The seconds are the processor's time in
training. Runs are kept in --save-dir, where a later call finds the finished ones.
"""

import argparse
import csv
import itertools
import time
from pathlib import Path

from timing import ROOT, store

import maddpg_tf

METHODS = {
    "MADDPG": {},
    "MADDPG, prioritised": {"prioritised_replay": 0.6},
    "MATD3": {"algorithm": "matd3"},
    "MASAC": {"algorithm": "masac"},
    "M3DDPG": {"algorithm": "m3ddpg"},
    "DDPG": {"algorithm": "ddpg"},
    "FACMAC": {"algorithm": "facmac"},
    "QMIX": {"algorithm": "qmix"},
    "MAPPO": {"algorithm": "mappo"},
    "IPPO": {"algorithm": "ippo"},
}
TASKS = {
    "spread": {"scenario": "simple_spread", "num_episodes": 12_000},
    "tag": {"scenario": "simple_tag", "num_episodes": 12_000},
    "speaker_listener": {"scenario": "simple_speaker_listener", "num_episodes": 8_000},
    "reference": {"scenario": "simple_reference", "num_episodes": 20_000},
}
ONE_TEAM = ("FACMAC", "QMIX")
SEEDS = (1, 2, 3, 4, 5)


def trained(folder: Path, settings: dict) -> float:
    """The seconds that it took."""
    if not (took := folder.with_name(f"{folder.name}.seconds")).exists():
        began = time.process_time()
        maddpg_tf.train(save_dir=folder, restore=folder.exists(), recipe="fast", **settings)
        took.write_text(f"{time.process_time() - began:.1f}")
    return float(took.read_text())


def scores(task: str, run: maddpg_tf.Run, rival: Path) -> dict[str, float]:
    """Greedy. In tag each team meets the other team of a MADDPG run that it has never seen."""
    if task == "tag":
        return {
            "chasing": run.evaluate(1000, greedy=True, good=rival)["touches"],
            "chased": run.evaluate(1000, greedy=True, adversaries=rival)["touches"],
        }
    return {"return": run.evaluate(1000, greedy=True)["return_total"] / len(run.agents)}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"any of: {', '.join(TASKS)}")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    parser.add_argument("--save-dir", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "baselines")
    flags = parser.parse_args()
    for task in flags.tasks or TASKS:
        methods = [name for name in flags.methods if task != "tag" or name not in ONE_TEAM]
        runs = list(itertools.product(methods, flags.seeds))
        folders = {(name, seed): flags.save_dir / task / f"{name}-{seed}" for name, seed in runs}
        rows = []
        for name, seed in runs:
            seconds = trained(folders[name, seed], TASKS[task] | METHODS[name] | {"seed": seed})
            rows.append({"method": name, "seed": seed, "seconds": seconds})
        for row, (name, seed) in zip(rows, runs, strict=True):
            rival = flags.save_dir / task / f"MADDPG-{seed % len(SEEDS) + 1}"
            found = scores(task, maddpg_tf.load(folders[name, seed]), rival)
            row |= {measure: round(value, 4) for measure, value in found.items()}
        path = flags.output / f"{task}.csv"
        stored = csv.DictReader(path.read_text().splitlines()) if path.exists() else ()
        rows += [row for row in stored if row["method"] not in flags.methods]
        store(path, sorted(rows, key=lambda row: list(METHODS).index(row["method"])))


if __name__ == "__main__":
    main()
