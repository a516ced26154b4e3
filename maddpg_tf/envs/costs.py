"""Each step's part in a metric that has a limit. It is signed, so that more is always worse."""

from collections.abc import Sequence

from maddpg_tf.config.limits import Limit
from maddpg_tf.envs.info import InfoMetrics


class Costs:
    """An episode's costs add up to its metric, but for a constant; or to its steps times a mean."""

    def __init__(self, limits: Sequence[Limit], metrics: InfoMetrics) -> None:
        self.limits, self.metrics = limits, metrics
        self._so_far: dict[Limit, float] = {}  # the episode's maximum, minimum or last value

    def begin_episode(self) -> None:
        self._so_far.clear()

    def of_step(self, is_last: bool) -> list[float]:
        return [limit.sign * self._part(limit, is_last) for limit in self.limits]

    def _part(self, limit: Limit, is_last: bool) -> float:
        ending, values = self.metrics.latest(limit.metric)
        before = self._so_far.get(limit)
        if ending == "_final":
            if values:
                self._so_far[limit] = sum(values) / len(values)
            return self._so_far.get(limit, limit.value) - limit.value if is_last else 0.0
        if not values:
            return 0.0
        if ending == "":
            return sum(values) / len(values) - limit.value
        if ending == "_sum":
            return sum(values)
        extreme = max if ending == "_max" else min
        now = self._so_far[limit] = extreme(values if before is None else [before, *values])
        return now - (limit.value if before is None else before)
