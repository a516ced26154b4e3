"""Steps per second of A3C on CartPole and Pong, beside Stable-Baselines3's A2C, on two cores.

python benchmarks/asynchronous.py --sb3-python PYTHON

It writes asynchronous.csv. Run it on a quiet machine.
"""

import os

from timing import HERE, ROOT, Program, parser, ready, store, train, turns

# The id, the recipe that matches the peer's settings, and the steps of each worker in a turn.
TASKS = {"CartPole": ("CartPole-v1", "vectors", 10_000), "Pong": ("ALE/Pong-v5", "mnih", 1000)}


def a3c(task: str, workers: int) -> Program:
    env, recipe, steps = TASKS[task]
    turn = workers * steps
    flags = ["--algorithm", "a3c", "--env", env, "--recipe", recipe, "--workers", workers]
    flags += ["--num-steps", 100 * turn, "--save-rate", turn]
    return Program(train(*flags), 2 * turn, "step", cores=workers, reports=2, imports=[ROOT])


if __name__ == "__main__":
    options = parser(__doc__, rounds=5)
    options.add_argument(
        "--sb3-python", type=os.path.abspath, required=True, help="a Python that has the peer"
    )
    flags, rows = options.parse_args(), []
    for task in TASKS:
        programs = {"A3C, two workers": a3c(task, 2), "A3C, one worker on one core": a3c(task, 1)}
        for kind in ("DummyVecEnv", "SubprocVecEnv"):
            command = [flags.sb3_python, HERE / "sb3_a2c.py", task, kind]
            programs[f"A2C, {kind}"] = Program(command, warm_up=1, unit="step", cores=2)
        with ready(programs.values()):
            timed = turns(programs, flags.rounds)
            rows += [{"task": task, "program": name} | turn for name, turn in timed]
    store(flags.output / "asynchronous.csv", rows)
