"""Whether more asynchronous workers need fewer steps in all to learn CartPole.

python benchmarks/workers.py

Each round is one seed, counting from 1. It counts steps and times nothing, so the machine need not
be quiet. It writes workers.csv.
"""

import itertools

from timing import Program, parser, store, train

SCORE = 195
EPSILON_STEPS = 5000  # with the recipe's 30,000, the score waits for ε to fall


def steps_to_score(algorithm: str, workers: int, seed: int) -> int:
    flags = ["--algorithm", algorithm, "--env", "CartPole-v1", "--workers", workers, "--seed", seed]
    flags += ["--save-rate", 2000, "--epsilon-steps", EPSILON_STEPS]
    with Program(train(*flags), warm_up=0, unit="step") as program:
        program.start()
        while not program.count or program.latest_return < SCORE:
            program.next_report()
    return program.count


if __name__ == "__main__":
    flags = parser(__doc__, rounds=3).parse_args()
    runs = itertools.product(("a3c", "one_step_q"), (1, 2, 4), range(1, flags.rounds + 1))
    rows = [
        dict(zip(("algorithm", "workers", "seed"), run, strict=True), steps=steps_to_score(*run))
        for run in runs
    ]
    store(flags.output / "workers.csv", rows)
