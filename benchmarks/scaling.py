"""Time and memory of the `fast` recipe on spread, by agents, sharing and threads.

python benchmarks/scaling.py
"""

from timing import pace, times_of, train

ROWS = 5  # the first ends with the first update, so it takes in the compiling


def measure(label: str, agents: int, episodes: int, *flags: object, cores: int = 1) -> None:
    """`episodes` to a row, in whole rounds of 16."""
    command = train(
        *("--scenario", "simple_spread", "--option", f"num_agents={agents}", "--recipe", "fast"),
        *("--num-episodes", ROWS * episodes, "--save-rate", episodes, "--replay-size", 20_000),
        *("--warmup-steps", 400, *flags),
    )
    times, memory = times_of(command, cores)
    seconds = pace(times, first=episodes)
    start = times[episodes] - seconds * episodes / 1000
    # Per sample and agent, the critic makes 5 passes' worth of products and the actor 4.
    obs, width = 6 * agents, 64
    critic, actor = (agents * (obs + 2) + width + 1) * width, (obs + width + 2) * width
    arithmetic = 2 * 256 * agents * (5 * critic + 4 * actor) / 1e9
    print(
        f"{label:12} start-up {start:4.1f} s, {seconds:6.2f} s per 1,000 episodes, "
        f"{memory / 1e6:5.0f} MB, {arithmetic:.3f} GFLOP per update",
        flush=True,
    )


if __name__ == "__main__":
    for agents, episodes in ((3, 1600), (6, 480), (12, 160), (30, 16)):
        measure(f"{agents} agents", agents, episodes)
    measure("3, shared", 3, 1600, "--share-parameters")
    measure("3, 2 threads", 3, 1600, "--threads", 2, cores=2)
    measure("12, 2 threads", 12, 160, "--threads", 2, cores=2)
