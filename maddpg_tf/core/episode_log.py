"""Turns the steps played and the updates made into rows of the logs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.config.settings import Settings
from maddpg_tf.core.records import AgentSpec, Row, by_agent_and_team


class Played(NamedTuple):
    """Some consecutive steps of the episodes that are played side by side."""

    reward: np.ndarray  # [time, lanes, agents], the environment's own
    ended: np.ndarray  # [time, lanes]
    metrics: Row | None = None  # of the one episode that ended, if its environment gives any


class Episode(NamedTuple):
    last_step: int  # its place among the steps played, counted over all lanes
    length: int
    returns: np.ndarray


class EpisodeLog:
    """Counts a run in episodes or in steps. Nothing past the run's length is counted."""

    def __init__(self, agents: Sequence[AgentSpec], lanes: int, settings: Settings) -> None:
        self.agents, self.lanes, self.settings = agents, lanes, settings
        self.episodes = self.steps = 0
        self.abandon_episodes()
        self.sums: dict[str, Any] = defaultdict(float)  # over the row under way
        self.counts: dict[str, int] = defaultdict(int)

    @property
    def position(self) -> int:
        return self.steps if self.settings.num_steps else self.episodes

    @property
    def fraction(self) -> float:
        return self.position / self.settings.length

    def note(self, name: str, total: Any, count: int = 1) -> None:
        """Adds to a mean of the current row: a number, or one for each agent."""
        self.sums[name] = self.sums[name] + np.asarray(total, np.float64)
        self.counts[name] += count

    def add(self, played: Played, first_lane: int = 0) -> list[dict[str, Row]]:
        """Returns the rows that these steps complete. They may be of some lanes only."""
        episodes, rows = list(self._episodes_ended(played, first_lane)), []
        rewards = played.reward.reshape(-1, len(self.agents))
        start = 0
        while self.fraction < 1 and (start < len(rewards) if self.settings.num_steps else episodes):
            rate = self.settings.save_rate
            row_end = min(self.position - self.position % rate + rate, self.settings.length)
            room = row_end - self.position
            if self.settings.num_steps:
                steps = rewards[start : start + room]
                self.note("step_reward", steps.sum(0, dtype=np.float64), len(steps))
                self.steps += len(steps)
                start += len(steps)
                count = sum(episode.last_step < start for episode in episodes)
            else:
                count = min(room, len(episodes))
                self.steps += sum(episode.length for episode in episodes[:count])
            if count:
                self.episodes += count
                self.note("return", sum(episode.returns for episode in episodes[:count]), count)
                for name, value in (played.metrics or {}).items():
                    self.note(f"metrics/{name}", value)
                del episodes[:count]
            if self.position == row_end:
                rows.append(self._close_row())
        return rows

    def _episodes_ended(self, played: Played, first_lane: int) -> Iterator[Episode]:
        time, lanes = played.ended.shape
        starts = np.zeros(lanes, int)
        so_far, lengths = self.returns[first_lane:], self.lengths[first_lane:]
        for t, lane in zip(*np.nonzero(played.ended), strict=True):
            rewards = played.reward[starts[lane] : t + 1, lane]
            returns = so_far[lane] + rewards.sum(0, dtype=np.float64)
            yield Episode(int(t * lanes + lane), int(lengths[lane]) + len(rewards), returns)
            so_far[lane], lengths[lane], starts[lane] = 0, 0, t + 1
        for lane in np.flatnonzero(starts < time):
            so_far[lane] += played.reward[starts[lane] :, lane].sum(0, dtype=np.float64)
            lengths[lane] += time - starts[lane]

    def _close_row(self) -> dict[str, Row]:
        means = {name: total / self.counts[name] for name, total in self.sums.items()}
        self.sums.clear()
        self.counts.clear()
        place: Row = {"episode": self.episodes, "steps": self.steps}
        rows = {"rewards": dict(place), "learning": dict(place)}
        for name in ("return", "step_reward") if self.settings.num_steps else ("return",):
            values = means.pop(name, np.full(len(self.agents), np.nan))
            named = by_agent_and_team(name, values, self.agents)
            rows["rewards"] |= {column: float(value) for column, value in named.items()}
        for name, mean in means.items():
            log, column = name.split("/", 1)
            row = rows.setdefault(log, dict(place))
            if mean.ndim:  # NaN for the agents that do not learn
                row |= {f"{column}_agent_{i}": x for i, x in enumerate(mean.tolist()) if x == x}
            else:
                row[column] = float(mean)
        return rows

    def state(self) -> dict[str, Any]:
        """All that a restored run needs, as JSON can hold it."""
        return {
            "episodes": self.episodes,
            "steps": self.steps,
            "returns": self.returns.tolist(),
            "lengths": self.lengths.tolist(),
            "sums": {name: total.tolist() for name, total in self.sums.items()},
            "counts": dict(self.counts),
        }

    def load(self, state: Mapping[str, Any]) -> None:
        self.episodes, self.steps = state["episodes"], state["steps"]
        self.returns, self.lengths = np.array(state["returns"]), np.array(state["lengths"])
        for name, total in state["sums"].items():
            self.note(name, total, state["counts"][name])

    def abandon_episodes(self) -> None:
        """Forgets the episodes under way, for an environment that has to start them anew."""
        self.returns = np.zeros((self.lanes, len(self.agents)))
        self.lengths = np.zeros(self.lanes, int)
