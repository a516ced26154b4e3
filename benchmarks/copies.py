"""Steps per second in an environment that computes for 5 ms a step, by its copies and processes.

python benchmarks/copies.py

It writes copies.csv. Run it on a quiet machine with two cores or more.
"""

import time

import gymnasium
from timing import HERE, Program, parser, ready, store, train, turns

WAYS = {
    "One copy": [],
    "Two copies in one process": ["--num-envs", 2, "--no-env-processes"],
    "Two copies in two processes": ["--num-envs", 2],
}


def slow_pendulum() -> gymnasium.Env:
    def after_some_work(reward: float) -> float:
        until = time.thread_time() + 0.005
        while time.thread_time() < until:
            pass
        return reward

    return gymnasium.wrappers.TransformReward(gymnasium.make("Pendulum-v1"), after_some_work)


if __name__ == "__main__":
    flags = parser(__doc__, rounds=5).parse_args()
    task = ["--env", f"{HERE}/copies.py:slow_pendulum", "--num-steps", 10**6, "--save-rate", 200]
    programs = {
        name: Program(train(*task, "--warmup-steps", 200, *way), 400, "step", cores=2, reports=2)
        for name, way in WAYS.items()
    }
    with ready(programs.values()):
        rows = [{"program": name} | turn for name, turn in turns(programs, flags.rounds)]
    store(flags.output / "copies.csv", rows)
