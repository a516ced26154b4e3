"""What the original's --benchmark records: per episode, `[[each agent's data, per step]]`."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from maddpg_tf.analysis.episodes import stepped_episodes, tensor_batches
from maddpg_tf.core.protocols import Policy
from maddpg_tf.envs.opening import Env
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.tensor import TensorEnv


def benchmark(env: Env, policies: Sequence[Policy], steps: int, seed: int) -> list[list]:
    """Whole episodes, until more than `steps` steps have been played."""
    episodes = (
        _stepped(env, policies, steps + 1, seed)
        if isinstance(env, SteppedEnv)
        else _tensor(env, policies, steps + 1, seed)
    )
    records, played = [], 0
    while played <= steps:
        records.append([episode := next(episodes)])
        played += len(episode)
    return records


def _tensor(env: TensorEnv, policies: Sequence[Policy], most: int, seed: int) -> Iterator[list]:
    for frames in tensor_batches(env, policies, most, seed, greedy=False):
        episodes: dict[int, list] = {}
        for _, world, playing in itertools.islice(frames, 1, None):
            data = [[x.numpy().tolist() for x in xs] for xs in env.scenario.benchmark_data(world)]
            for k in playing.nonzero()[0].tolist():
                step = [tuple(x[k] for x in xs) if len(xs) > 1 else xs[0][k] for xs in data]
                episodes.setdefault(k, []).append(step)
        yield from episodes.values()


def _stepped(env: SteppedEnv, policies: Sequence[Policy], most: int, seed: int) -> Iterator[list]:
    def of_agents(info: Any) -> Any:
        return info.get("n", info) if isinstance(info, Mapping) else info

    for outcomes in stepped_episodes(env, policies, most, seed, greedy=False):
        yield [of_agents(outcome.info) for outcome in outcomes]
