"""How long the `fast` recipe takes to pass the released code's final return on spread.

python benchmarks/to_return.py

Each round is one seed, counting from 1, on one core. The time includes the start-up. It writes
to_return.csv. Run it on a quiet machine.
"""

import time

from timing import Program, parser, store, train

from maddpg_tf.analysis.published import released_code


def measure(seed: int, target: float) -> dict[str, object]:
    command = train("--scenario", "simple_spread", "--recipe", "fast", "--seed", seed)
    began, reports = time.perf_counter(), []
    with Program(command, warm_up=0) as program:
        program.start()
        program.pin()
        while not reports or program.latest_return <= target:
            program.next_report()
            reports.append(round(time.perf_counter() - began, 2))
    return {
        "seed": seed,
        "target": target,
        "episodes": program.count,
        "seconds_to_first_row": reports[0],
        "seconds": reports[-1],
    }


if __name__ == "__main__":
    flags = parser(__doc__, rounds=5).parse_args()
    target = float(released_code("simple_spread", "return_total").mean[-1])
    rows = [measure(seed, target) for seed in range(1, flags.rounds + 1)]
    store(flags.output / "to_return.csv", rows)
