"""Time and memory of the `fast` recipe on spread, by the number of agents.

python benchmarks/scaling.py

It writes scaling.csv. Run it on a quiet machine.
"""

from timing import Program, parser, ready, store, train, turns

POOLING = "--share-parameters --critic-pooling --entities none"
# The episodes in one report, by the number of agents and the flags.
SIZES = {
    (3, "--share-parameters"): 480,
    (6, ""): 96,
    (30, ""): 32,
    (30, POOLING): 96,
    (30, f"{POOLING} --batch-size 256"): 32,
}


def spread(agents: int, flags: str, episodes: int) -> Program:
    command = train(
        *("--scenario", "simple_spread", "--option", f"num_agents={agents}", *flags.split()),
        *("--recipe", "fast", "--save-rate", episodes, "--warmup-steps", 400),
    )
    return Program(command, warm_up=episodes, reports=2)


if __name__ == "__main__":
    options = parser(__doc__, rounds=5).parse_args()
    programs = {size: spread(*size, episodes) for size, episodes in SIZES.items()}
    with ready(programs.values()):
        rows = [
            {"agents": agents, "flags": flags} | turn
            for (agents, flags), turn in turns(programs, options.rounds)
        ]
    store(options.output / "scaling.csv", rows)
