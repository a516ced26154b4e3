"""Trains the `fast` recipe, at its default settings, on tasks of many kinds.

python benchmarks/suite.py [TASK...] [--seeds 1 2 3]
python benchmarks/suite.py --seeds 100 --set tau=0.1 --output tuning.csv

Each score goes into the output as it comes, in the place of any earlier one of that task and seed.
Tune on seeds from 100, and report on others. Foraging needs `pip install lbforaging`, and
multiwalker `pip install "pettingzoo[sisl]"`.
"""

import argparse
import csv
import json
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import filelock

import maddpg_tf

ROOT = Path(__file__).absolute().parents[1]
RESULTS = ROOT / "results" / "suite"
COLUMNS = ("task", "seed", "set", "steps", "score", "random", "cpu_seconds")


class Task(NamedTuple):
    settings: dict  # which say what the task is and how long it is played, and nothing else
    seeds: tuple[int, ...]
    metric: str = "return"  # of one agent, unless it is a name that `evaluate` gives
    episodes: int = 100  # of greedy evaluation
    rule: str | None = None  # a hand-written one, to compare with


def known(name: str, metric: str = "return", episodes: int = 100, **settings: object) -> Task:
    env = f"{ROOT}/tests/cases/known_best.py:{name}"
    return Task({"env": env, "num_episodes": 1000, **settings}, (1, 2, 3, 4, 5), metric, episodes)


MPE2 = {"env": "mpe2.simple_spread_v4:parallel_env", "options": {"continuous_actions": True}}
FORAGING = {"env": "lbforaging:Foraging-8x8-2p-2f-coop-v3", "team_reward": True}
TASKS = {
    "dial": known("Dial"),
    "ratio": known("Ratio"),
    "hybrid": known("Hybrid"),
    "late": known("Late"),
    "opposite": known("Opposite", share_parameters=True),
    "ranges": known("Ranges", action_size=[1, 2], action_bounds=[(0, 90), (-0.1, 0.1)]),
    "masked": known("Masked", episodes=500),
    "hidden": known("Hidden", "error"),
    "pendulum": Task({"env": "Pendulum-v1", "num_steps": 30_000}, (1, 2, 3, 4, 5), episodes=50),
    "offloading": Task(
        {"env": f"{ROOT}/examples/offloading.py:Offloading", "num_episodes": 500},
        (1, 2, 3),
        episodes=20,
        rule=f"{ROOT}/examples/offloading.py:rule",
    ),
    "mpe2": Task(MPE2 | {"num_steps": 2_000_000}, (1,), episodes=300),
    "foraging": Task(FORAGING | {"num_steps": 2_000_000}, (1,), "return_total", 200),
    "multiwalker": Task(
        {"env": "pettingzoo.sisl.multiwalker_v10:parallel_env", "num_steps": 100_000},
        (1,),
        episodes=20,
    ),
}
DRAWN = ("offloading", "mpe2", "foraging", "multiwalker")  # their first seed's curve is kept


def score(run: maddpg_tf.Run, task: Task, **teams: str) -> float:
    scores = run.evaluate(task.episodes, greedy=True, **teams)
    if task.metric == "return":
        return scores["return_total"] / len(run.agents)
    return scores[task.metric]


def store(row: dict, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(Path(tempfile.gettempdir(), "maddpg-tf-suite.lock")):
        rows = [*csv.DictReader(path.read_text().splitlines())] if path.exists() else []
        by_key = {(each["task"], each["set"], int(each["seed"])): each for each in [*rows, row]}
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(by_key[key] for key in sorted(by_key))


def measure(name: str, seed: int, changes: dict, output: Path) -> None:
    task, began = TASKS[name], time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        run = maddpg_tf.train(save_dir=folder, seed=seed, **task.settings | changes)
        seconds = round(time.process_time() - began)
        scores = [round(score(run, task, **teams), 4) for teams in ({}, {"good": "random"})]
        changed = " ".join(f"{key}={value}" for key, value in changes.items())
        row = (name, seed, changed, int(run.rewards["steps"][-1]), *scores, seconds)
        print(*row, flush=True)
        store(dict(zip(COLUMNS, row, strict=True)), output)
        if task.rule:
            by_rule = (f"{name}_rule", 0, "", 0, round(score(run, task, good=task.rule), 4), "", "")
            store(dict(zip(COLUMNS, by_rule, strict=True)), output)
        if output.absolute().parent == RESULTS and name in DRAWN and seed == task.seeds[0]:
            shutil.copyfile(run.path / "rewards.csv", RESULTS / f"{name}.csv")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"any of: {', '.join(TASKS)}")
    parser.add_argument("--seeds", type=int, nargs="+", help="unset: each task's own")
    parser.add_argument("--set", nargs="+", default=[], help="NAME=VALUE, with the value in JSON")
    parser.add_argument("--output", type=Path, default=RESULTS / "scores.csv")
    flags = parser.parse_args()
    changes = {key: json.loads(value) for key, value in (each.split("=") for each in flags.set)}
    for name in flags.tasks or TASKS:
        for seed in flags.seeds or TASKS[name].seeds:
            measure(name, seed, changes, flags.output)


if __name__ == "__main__":
    main()
