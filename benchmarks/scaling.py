"""Time and memory of the `fast` recipe on spread, by the number of agents and of threads.

python benchmarks/scaling.py

It writes scaling.csv. Run it on a quiet machine with two cores or more.
"""

from typing import NamedTuple

from timing import Program, parser, ready, store, train, turns


class Size(NamedTuple):
    agents: int
    threads: int = 1
    shared: bool = False  # parameters
    seen: int | str = "all"  # of the nearest landmarks and agents


# The episodes in one report.
SIZES = {Size(3): 480, Size(3, threads=2): 480, Size(6): 240, Size(30): 16}
SIZES |= {Size(n, shared=True): each for n, each in ((3, 480), (6, 240), (30, 48), (100, 16))}
SIZES |= {Size(30, shared=True, seen=4): 96}


def spread(size: Size, episodes: int) -> Program:
    command = train(
        *("--scenario", "simple_spread", "--option", f"num_agents={size.agents}"),
        *["--option", f"num_seen={size.seen}"] * (size.seen != "all"),
        *("--recipe", "fast", "--save-rate", episodes, "--warmup-steps", 400),
        *("--threads", size.threads, *["--share-parameters"] * size.shared),
    )
    return Program(command, warm_up=episodes, cores=size.threads, reports=2)


if __name__ == "__main__":
    flags = parser(__doc__, rounds=5).parse_args()
    programs = {size: spread(size, episodes) for size, episodes in SIZES.items()}
    with ready(programs.values()):
        rows = [size._asdict() | turn for size, turn in turns(programs, flags.rounds)]
    store(flags.output / "scaling.csv", rows)
