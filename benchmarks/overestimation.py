"""MADDPG's Q and MATD3's, beside the discounted return that their policies really get.

python benchmarks/overestimation.py

It trains on spread in pieces, and after each plays from the same 200 first states without noise.
Rewards are left raw, so that Q is in their units. It writes results/baselines/overestimation.csv.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
from timing import ROOT, store

import maddpg_tf
from maddpg_tf.core.records import Builders

SETTINGS = {"recipe": "fast", "reward_deviation": 0.0, "n_step": 1, "keep_replay": True}
SETTINGS |= {"lr_decay": False, "final_noise": 1.0}  # so that the pieces make one run
HORIZON = 75  # steps. Q looks past the end of an episode, and γ = 0.9 leaves nothing of later ones


def q_and_return(folder: str) -> dict[str, float]:
    run = maddpg_tf.Run(Path(folder), {"max_episode_len": HORIZON}, None, Builders())
    played = run.record(episodes=200, greedy=True)
    first = [played["observation"][:, 0, i].astype(np.float32) for i in range(len(run.agents))]
    actions = [run.actor(i)(obs) for i, obs in enumerate(first)]
    q = run.critic(0)([np.concatenate(first, 1), np.concatenate(actions, 1)])
    true = played["reward"][:, :, 0] @ run.settings.gamma ** np.arange(HORIZON)
    return {"q": round(float(np.mean(q)), 3), "return": round(true.mean(), 3)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "results" / "baselines")
    flags, rows = parser.parse_args(), []
    for algorithm, seed in itertools.product(("maddpg", "matd3"), (1, 2, 3)):
        with tempfile.TemporaryDirectory() as folder:
            for piece, episodes in enumerate((2000, 4000, 8000, 12_000)):
                run = {"algorithm": algorithm, "seed": seed, "num_episodes": episodes}
                maddpg_tf.train(
                    "simple_spread", save_dir=folder, restore=piece > 0, **SETTINGS, **run
                )
                rows.append(run | q_and_return(folder))
                print(rows[-1], flush=True)
    store(flags.output / "overestimation.csv", rows)
