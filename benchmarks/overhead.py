"""What maddpg-tf adds to each step of an environment that is stepped from Python.

python benchmarks/overhead.py

The environment costs next to nothing and no update is made, so the time is that of acting,
checking, storing and logging. It writes overhead.csv. Run it on a quiet machine.
"""

import itertools
import tempfile
import time
import warnings

import numpy as np
from timing import parser, store

import maddpg_tf

AGENTS, STEPS, EPISODES = 3, 25, 100  # in the environment, in an episode and in a round


class Idle:
    obs = list(np.random.default_rng(0).normal(size=(AGENTS, 18)))

    def reset(self) -> list[np.ndarray]:
        return self.obs

    def step(self, actions: list[np.ndarray]) -> tuple:
        return self.obs, [1.0] * AGENTS, False


if __name__ == "__main__":
    flags, times = parser(__doc__, rounds=7).parse_args(), []
    warnings.filterwarnings("ignore", "The run ended before its first update")
    with tempfile.TemporaryDirectory() as folder:
        maddpg_tf.train(
            env=Idle,
            action_size=2,
            max_episode_len=STEPS,
            num_episodes=(1 + flags.rounds) * EPISODES,
            save_rate=EPISODES,
            warmup_steps=10**6,
            save_dir=folder,
            on_row=lambda _: times.append(time.perf_counter()),
        )
    rows = [
        {"agents": AGENTS, "round": k, "count": EPISODES * STEPS, "seconds": round(end - start, 4)}
        for k, (start, end) in enumerate(itertools.pairwise(times), 1)
    ]
    store(flags.output / "overhead.csv", rows)
