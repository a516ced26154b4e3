"""Steps per second of A3C on CartPole, beside Stable-Baselines3's A2C, on two cores.

python benchmarks/asynchronous.py --sb3-python PYTHON

It writes asynchronous.csv. Run it on a quiet machine.
"""

import os

from timing import HERE, Program, parser, ready, store, train, turns

TURN = 10_000  # steps of each worker


def a3c(workers: int) -> Program:
    flags = ["--algorithm", "a3c", "--env", "CartPole-v1", "--workers", workers]
    flags += ["--num-steps", 100 * TURN * workers, "--save-rate", TURN * workers]
    return Program(train(*flags), warm_up=2 * TURN * workers, unit="step", cores=2)


if __name__ == "__main__":
    options = parser(__doc__, rounds=5)
    options.add_argument(
        "--sb3-python", type=os.path.abspath, required=True, help="a Python that has the peer"
    )
    flags = options.parse_args()
    programs = {"A3C, two workers": a3c(2), "A3C, one worker": a3c(1)}
    for kind in ("DummyVecEnv", "SubprocVecEnv"):
        command = [flags.sb3_python, HERE / "sb3_cartpole.py", kind]
        programs[f"A2C, {kind}"] = Program(command, warm_up=1, unit="step", cores=2)
    with ready(programs.values()):
        rows = [{"program": name} | turn for name, turn in turns(programs, flags.rounds)]
    store(flags.output / "asynchronous.csv", rows)
