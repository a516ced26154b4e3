"""What 6, 15 and 30 agents learn on spread, with flat networks: a pooling critic, and DDPG.

python benchmarks/crowds.py

Both share their parameters. The score is the greedy distance from a landmark to its nearest
agent. It writes results/baselines/crowds.csv.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

from timing import ROOT, store

import maddpg_tf

# Agents, how many of the nearest landmarks and agents each one sees, and episodes.
CROWDS = ((6, 4, 10_000), (15, 4, 5000), (30, 4, 3000), (30, 4, 6000), (30, None, 3000))
# These undo what `fast` fits to a crowd. benchmarks/seeing.py measures that.
FLAT = {"entities": "none", "reward_changes": False, "actor_lr": 3e-3, "batch_size": 256}


def measured(crowd: tuple[int, int | None, int], algorithm: str, seed: int) -> dict[str, object]:
    agents, seen, episodes = crowd
    given = {"algorithm": algorithm, "seed": seed, "num_episodes": episodes}
    options = {"num_agents": agents} | ({"num_seen": seen} if seen else {})
    task = {"options": options, "recipe": "fast", "share_parameters": True}
    task |= FLAT | {"critic_pooling": algorithm == "maddpg"}
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        run = maddpg_tf.train("simple_spread", save_dir=folder, **task, **given)
        row = {"agents": agents, "seen": seen or "all"} | given
        row["seconds"] = round(time.process_time() - began)
        for prefix, team in (("", None), ("random_", "random")):
            scores = run.evaluate(200, greedy=True, good=team)
            row[f"{prefix}return"] = round(scores["return_agent_0"] / agents, 2)
            row[f"{prefix}distance"] = round(scores["distance"] / agents, 4)
    print(row, flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "baselines")
    flags = parser.parse_args()
    runs = itertools.product(CROWDS, ("maddpg", "ddpg"), flags.seeds)
    store(flags.output / "crowds.csv", [measured(*each) for each in runs])
