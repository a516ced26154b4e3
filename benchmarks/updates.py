"""One update of `fast` in a user's environment, beside the arithmetic that it needs.

python benchmarks/updates.py

The task is that of cores.py. The floor does the update's multiplications and additions as products
of large matrices. Both have one core. It writes updates.csv. Run it on a quiet machine.
"""

import contextlib
import functools
import os
import time

import numpy as np
from cores import Busy
from threadpoolctl import threadpool_limits
from timing import CORES, parser, store

from maddpg_tf.core.records import Builders
from maddpg_tf.training.building import build
from maddpg_tf.training.request import read_request

AGENTS, OBSERVED, ACTED = 3, 18, 2
SIZE, CALLS = 1024, 20  # of the floor's matrices, and of either kind in a round


def operations(units: int, batch: int) -> int:
    """Of the products in an update of all agents."""
    actor = (OBSERVED + units + ACTED) * units
    critic = (AGENTS * (OBSERVED + ACTED) + 1 + units + 1) * units  # it also sees the clock
    back = (units + 1) * units  # through the critic's last two layers
    of_target = actor + critic
    of_critic = 2 * critic + back
    of_actor = 2 * actor + critic + back + (units + 2 * ACTED) * units
    return 2 * AGENTS * batch * (of_target + of_critic + of_actor)


def main() -> None:
    flags = parser(__doc__, rounds=7).parse_args()
    os.sched_setaffinity(0, CORES[:1])
    given = {"env": "Busy", "action_size": ACTED, "max_episode_len": 25, "warmup_steps": 5000}
    request, rows = read_request(given, None, None, False, "cpu"), []
    with contextlib.ExitStack() as held, threadpool_limits(1):
        loop = build(request, functools.partial(Busy, 0), Builders(), held).loop
        next(progress for progress in loop.run() if progress.updates)
        settings, matrix = loop.settings, np.ones((SIZE, SIZE), np.float32)
        ways = {  # each with the number of updates in a call
            "ours": (lambda: loop.learner.update_round(loop.rng, 0.5), settings.updates_per_round),
            "floor": (
                lambda: matrix @ matrix,
                2 * SIZE**3 / operations(settings.num_units, settings.batch_size),
            ),
        }
        for number in range(1, flags.rounds + 1):
            for name, (call, updates) in ways.items():
                began = time.perf_counter()
                for _ in range(CALLS):
                    call()
                seconds, count = round(time.perf_counter() - began, 4), round(CALLS * updates)
                rows.append({"program": name, "round": number, "count": count, "seconds": seconds})
    store(flags.output / "updates.csv", rows)


if __name__ == "__main__":
    main()
