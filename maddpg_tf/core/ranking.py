"""Which of two evaluations is the better."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from maddpg_tf.config.limits import Limit
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.records import Row

WORTHLESS = (-math.inf, -math.inf)


class Ranking(NamedTuple):
    metric: str
    sign: int  # 1 if more is better
    limits: Sequence[Limit]

    @classmethod
    def of(cls, settings: Settings, usual: str = "return_total") -> "Ranking":
        """`usual` is the metric where there is no --best-by."""
        best_by = settings.best_by or usual
        metric = best_by.removeprefix("min:").removeprefix("max:") or usual
        return cls(metric, -1 if best_by.startswith("min:") else 1, settings.limits)

    def merit(self, row: Row) -> tuple[float, float]:
        """The greater is the better. Keeping the limits comes first."""
        value = self.sign * row.get(self.metric, math.nan)
        return (-self.excess(row), value) if math.isfinite(value) else WORTHLESS

    def excess(self, row: Row) -> float:
        """The sum of the shares by which limits are broken. It is 0 if all are kept."""
        shares = [x.excess(row.get(x.metric, math.nan)) / (abs(x.value) or 1) for x in self.limits]
        return sum(math.inf if math.isnan(share) else max(share, 0) for share in shares)

    def __str__(self) -> str:
        among = ", among those that keep the limits" if self.limits else ""
        return f"the {'highest' if self.sign > 0 else 'lowest'} {self.metric}{among}"
