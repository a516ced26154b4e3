"""Undoes each of the departures of `fast` on its own.

python benchmarks/departures.py [SETTING...] [--seeds 1 2 3] [--jobs 2]

Each is undone on a task where it should matter, and then on all the tasks like users' that are not
set aside. Results go into results/suite/ as they come, and those that are there are not run again.
"""

import argparse
import itertools
import logging
import multiprocessing
from pathlib import Path

import rules
import suite

import maddpg_tf

# What undoes each departure, and the tasks where it should matter.
UNDONE = {
    "running_observations": (False, "orchard"),
    "learned_noise": (False, "pumps upkeep"),
    "episodes_per_seed": (1, "tanks"),
    "critic_clock": (False, "tanks"),
    "choice_values": (False, "stock"),
    "optimism": (1, "climb"),
    "reward_deviation": (0, "tanks"),
    "logit_penalty": (0.001, ""),
    "squash_values": (False, "platoon"),
    "n_step": (1, "platoon"),
    "noise_persistence": (0, "kiln"),
}
LIKE_USERS = {
    "microgrid": f"{rules.EXAMPLES}/microgrid.py:Microgrid",
    **{name: task.env for name, task in rules.TUNED_ON.items()},
    **{name: suite.TASKS[name].settings["env"] for name in ("tanks", "links", "pumps")},
}
WITH_CHOICES, OF_CHOICES = ("radios", "signals"), {"choice_values", "optimism"}
STEPS, EPISODES = 30_000, 50


def where_it_matters(name: str, changes: dict, seed: int, flags: argparse.Namespace) -> None:
    task, label = suite.TASKS[name].under(changes), suite.label_of(changes)
    suite.measure(name, task, label, seed, flags.output / "scores.csv", flags.save_dir / "suite")


def like_users(name: str, changes: dict, seed: int, flags: argparse.Namespace) -> None:
    label, output = suite.label_of(changes), flags.output / "departures.csv"
    if (name, label, seed) in suite.stored(output):
        return
    logging.getLogger("maddpg_tf").setLevel("WARNING")
    folder = flags.save_dir / "departures" / f"{name} {label} {seed}"
    given = {"env": LIKE_USERS[name], "num_steps": STEPS, "seed": seed} | changes
    run = maddpg_tf.train(save_dir=folder, restore=folder.exists(), **given)
    ours = run.evaluate(EPISODES, greedy=True, seed=10**6)["return_total"]
    suite.store([name, seed, label, STEPS, ours], output, suite.COLUMNS[:5])


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("settings", nargs="*", help=f"any of: {', '.join(UNDONE)}")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--output", type=Path, default=suite.RESULTS, help="a folder")
    parser.add_argument("--save-dir", type=Path, default=Path("runs"), help="to resume in")
    flags = parser.parse_args()
    runs = {}
    for setting in flags.settings or UNDONE:
        value, own_tasks = UNDONE[setting]
        shared = WITH_CHOICES if setting in OF_CHOICES else LIKE_USERS
        for measure, names in ((where_it_matters, own_tasks.split()), (like_users, shared)):
            for name, changes, seed in itertools.product(
                names, ({}, {setting: value}), flags.seeds
            ):
                runs[measure, name, str(changes), seed] = measure, (name, changes, seed, flags)
    # A process never frees the code that it has compiled, so each has only a few runs.
    with multiprocessing.get_context("spawn").Pool(flags.jobs, maxtasksperchild=20) as pool:
        for run in [pool.apply_async(*each) for each in runs.values()]:
            run.get()


if __name__ == "__main__":
    main()
