"""Time and memory of the `fast` recipe on spread, by the number of agents and of threads.

python benchmarks/scaling.py

It writes scaling.csv. Run it on a quiet machine with two cores or more.
"""

from timing import Program, parser, ready, store, train, turns

# Agents and threads, and the episodes in one report. `fast` plays 16 at a time.
SIZES = {(3, 1): 480, (6, 1): 240, (12, 1): 80, (30, 1): 16, (3, 2): 480}


def spread(agents: int, threads: int, episodes: int) -> Program:
    command = train(
        *("--scenario", "simple_spread", "--option", f"num_agents={agents}", "--recipe", "fast"),
        *("--save-rate", episodes, "--replay-size", 20_000, "--warmup-steps", 400),
        *("--threads", threads),
    )
    return Program(command, warm_up=episodes, cores=threads, reports=2)


def gigaflop_per_update(agents: int) -> float:
    """Per sample and agent, the critic makes 5 passes' worth of products and the actor 4."""
    obs, width, batch = 6 * agents, 64, 256
    critic, actor = (agents * (obs + 2) + width + 1) * width, (obs + width + 2) * width
    return round(2 * batch * agents * (5 * critic + 4 * actor) / 1e9, 4)


if __name__ == "__main__":
    flags = parser(__doc__, rounds=3).parse_args()
    programs = {size: spread(*size, episodes) for size, episodes in SIZES.items()}
    with ready(programs.values()):
        rows = [
            {"agents": agents, "threads": threads, "gigaflop": gigaflop_per_update(agents)} | turn
            for (agents, threads), turn in turns(programs, flags.rounds)
        ]
    store(flags.output / "scaling.csv", rows)
