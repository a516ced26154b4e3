"""Returns and named metrics of fixed policies, with their intervals."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.analysis.episodes import Frame, stepped_episodes, tensor_batches
from maddpg_tf.analysis.intervals import interval
from maddpg_tf.config.settings import check_play
from maddpg_tf.core.protocols import Policy
from maddpg_tf.core.records import Arrays, Row, by_agent_and_team, columns
from maddpg_tf.envs.opening import Env
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.tensor import TensorEnv


class Scores(NamedTuple):
    by_episode: Arrays  # NaN where an episode did not report a metric
    episodes: int
    seed: int
    greedy: bool

    @property
    def means(self) -> Row:
        return {name: float(np.nanmean(values)) for name, values in self.by_episode.items()}

    def to_json(self) -> dict[str, Any]:
        return self.means | {
            "intervals": {name: interval(values) for name, values in self.by_episode.items()},
            "episodes": self.episodes,
            "actions": "greedy" if self.greedy else "sampled",
            "seed": self.seed,
        }


def evaluate(
    env: Env, policies: Sequence[Policy], episodes: int, seed: int, greedy: bool
) -> Scores:
    check_play(episodes, seed)
    if isinstance(env, SteppedEnv):
        by_episode = columns(_stepped_scores(env, policies, episodes, seed, greedy))
    else:
        batches = tensor_batches(env, policies, episodes, seed, greedy)
        parts = [score_frames(env, frames) for frames in batches]
        by_episode = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Scores(by_episode, episodes, seed, greedy)


def score_frames(env: TensorEnv, frames: Iterable[Frame]) -> Arrays:
    """Each episode's returns and metrics, over the frames that follow its steps."""
    metrics: dict[str, Any] = defaultdict(float)
    returns: Any = 0.0
    for step, world, playing in frames:
        if step == 0:
            continue
        returns += np.where(playing[:, None], env.reward(world).numpy().astype(float), 0)
        for name, (tensor, over_frames) in env.scenario.metrics(world).items():
            value, so_far = np.asarray(tensor, float), metrics[name]
            now = {"sum": so_far + value, "mean": so_far + (value - so_far) / step, "last": value}
            metrics[name] = np.where(playing, now[over_frames], so_far)
    return by_agent_and_team("return", returns, env.agents) | metrics


def _stepped_scores(
    env: SteppedEnv, policies: Sequence[Policy], episodes: int, seed: int, greedy: bool
) -> Iterator[Row]:
    for episode in stepped_episodes(env, policies, episodes, seed, greedy):
        outcomes = list(episode)
        returns = np.sum([outcome.reward for outcome in outcomes], 0)
        named = by_agent_and_team("return", returns, env.agents)
        yield {name: float(value) for name, value in named.items()} | (outcomes[-1].metrics or {})
