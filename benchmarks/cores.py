"""What one run gains from a second core, on tag and in environments of several speeds.

python benchmarks/cores.py

The environments have three agents, and compute for a set time at each step. It writes cores.csv.
Run it on a quiet machine with two cores or more.
"""

import time

import numpy as np
from timing import HERE, Program, parser, ready, store, train, turns

STEPS = {0.2: 1000, 0.5: 750, 1: 500}  # in a report, by the milliseconds that a step takes


class Busy:
    """Three agents that each observe 18 numbers, as in spread."""

    def __init__(self, milliseconds: float) -> None:
        self.seconds, self.rng = milliseconds / 1000, np.random.default_rng(0)

    def reset(self) -> list[np.ndarray]:
        return list(self.rng.normal(size=(3, 18)))

    def step(self, actions: list[np.ndarray]) -> tuple:
        until = time.thread_time() + self.seconds
        result = self.reset(), [-float(action @ action) for action in actions], False
        while time.thread_time() < until:
            pass
        return result


def program(flags: list[object], steps: int, cores: int) -> Program:
    """It is pinned only after its warm-up, so it is told how many cores it will have."""
    variables = {"LOKY_MAX_CPU_COUNT": str(cores)}
    command = train(*flags, "--warmup-steps", steps // 2)
    return Program(command, steps, "step", cores, reports=2, variables=variables)


if __name__ == "__main__":
    flags = parser(__doc__, rounds=5).parse_args()
    tag = ["--scenario", "simple_tag", "--save-rate", 240]
    programs = {("simple_tag", cores, 1): program(tag, 6000, cores) for cores in (1, 2)}
    programs["simple_tag", 2, 2] = program([*tag, "--threads", 2], 6000, 2)
    for milliseconds, steps in STEPS.items():
        task = ["--env", f"{HERE}/cores.py:Busy", "--option", f"milliseconds={milliseconds}"]
        task += ["--action-size", 2, "--max-episode-len", 25]
        task += ["--num-steps", 10**6, "--save-rate", steps]
        programs |= {(milliseconds, cores, 1): program(task, steps, cores) for cores in (1, 2)}
    with ready(programs.values()):
        rows = [
            {"task": task, "cores": cores, "threads": threads} | turn
            for (task, cores, threads), turn in turns(programs, flags.rounds)
        ]
    store(flags.output / "cores.csv", rows)
