"""Which of two evaluations is the better."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from maddpg_tf.config.constraints import Constraint
from maddpg_tf.core.metrics import excess_in
from maddpg_tf.core.records import Config, Row

Merit = tuple[float, float]
WORTHLESS = (-math.inf, -math.inf)


class Ranking(NamedTuple):
    metric: str
    sign: int  # 1 if more is better
    constraints: Sequence[Constraint]

    @classmethod
    def of(cls, config: Config, learners: Collection[int]) -> "Ranking":
        """By --best-by, or else the return: that of the team that learns, if the other is fixed."""
        best_by, agents = config.settings.best_by or "", config.agents
        learning = {agents[i].adversary for i in learners}
        whose = "adversary" if True in learning else "good"
        whose = "total" if learning == {agent.adversary for agent in agents} else whose
        metric = config.settings.best_metric or f"return_{whose}"
        return cls(metric, -1 if best_by.startswith("min:") else 1, config.settings.constraints)

    def merit(self, row: Row) -> Merit:
        """The greater is the better. Keeping the limits comes first."""
        value = self.sign * row.get(self.metric, math.nan)
        return (-self.excess(row), value) if math.isfinite(value) else WORTHLESS

    def excess(self, row: Row) -> float:
        """The sum of the shares by which limits are broken. It is 0 if all are kept."""
        shares = [excess_in(row, x) / (abs(x.value) or 1) for x in self.constraints]
        return sum(math.inf if math.isnan(share) else max(share, 0) for share in shares)

    def value(self, merit: Merit) -> float:
        """The metric again, or NaN."""
        return math.nan if merit == WORTHLESS else self.sign * merit[1]

    def keeps(self, merit: Merit) -> bool:
        """Whether it is within the limits."""
        return not (self.constraints and merit[0])

    def __str__(self) -> str:
        among = ", among those that keep the limits" if self.constraints else ""
        return f"the {'highest' if self.sign > 0 else 'lowest'} {self.metric}{among}"
