"""Keeps a few absurd observations or rewards from ruining what a learner sees.

A number's usual range ends at the extremes that it has reached again and again, in separate
stretches of steps. So a rare event that is real joins the range once it has recurred, and a glitch
never does. Only a value far outside that range is changed, and the logs keep the environment's own.
"""

from collections.abc import Sequence

import numpy as np

from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.records import Arrays, Outlier

STRETCH = 50  # steps
FEWEST, MOST = 10, 100  # stretches that must have reached a value. It rises by 1 in 10 stretches
MARGIN = 2.0  # widths of the usual range, past which an observation is an outlier
OF_A_CONSTANT = 1000.0  # the margin of an observation that has not yet shown its scale
LONGEST = 250  # steps of an episode that count towards a reward's margin
PLAUSIBLE = 1000.0  # widths, within which a reward is real once the FEWEST stretches have had it
REPORTED = 20.0  # widths. What lies nearer is mostly a new place that better play has reached
FAR_FROM_ZERO = 1000.0  # widths, past which float32 loses the digits that tell rewards apart
LARGEST = 1e30  # so that a cost which is often infinite still fits float32
RARE = 0.02  # of random play's values, at either end, lie outside its usual range


def usual_range(values: np.ndarray, rare: float = RARE) -> np.ndarray:
    """From [samples, ...] to the lowest and the highest that are not rare."""
    return np.quantile(values, [rare, 1 - rare], 0, method="nearest")


def without_absurd(values: np.ndarray) -> np.ndarray:
    """Observations of random play, [samples, size], as they should set a scale."""
    usual = UsualRange(usual_range(values), REPORTED, OF_A_CONSTANT)
    is_absurd = (values < usual.floor) | (values > usual.ceiling)
    return np.where(is_absurd, np.clip(values, usual.low, usual.high), values)


class UsualRange:
    """Of each of some numbers. Values are [envs, *shape].

    A number that has stood still takes its own size for its width, or 1 if that is more.
    """

    def __init__(
        self,
        seen: np.ndarray,
        margin: float,
        of_a_constant: float,
        starts: np.ndarray | None = None,
        plausible: float = 0.0,
    ) -> None:
        """`seen` is from `usual_range`. The numbers from each of `starts` on share a range."""
        self.shape, self.margins, size = seen.shape[1:], (of_a_constant, margin), seen[0].size
        self._plausible = plausible
        self._starts = np.arange(size) if starts is None else starts
        self._sizes = np.diff(self._starts, append=size)
        # The greatest extremes of stretches, in falling order: of the values, and of minus them.
        self.extremes, self.stretches = np.repeat([self._extremes(seen)], MOST, 0), 0
        self._stretch: list[np.ndarray] = []
        self._fit()

    def outside(self, values: np.ndarray) -> np.ndarray | None:
        """Which lie beyond the margin, if any do. All of them then count towards the range."""
        outside = (values < self.floor) | (values > self.ceiling)
        self._stretch.append(values)
        if len(self._stretch) * len(values) >= STRETCH:
            self._close(np.concatenate(self._stretch))
            self._stretch = []
        return outside if np.count_nonzero(outside) else None

    def distance(self, values: np.ndarray) -> np.ndarray:
        """From the range, in its widths."""
        return np.maximum(self.low - values, values - self.high) / self.width

    def load(self, extremes: np.ndarray, stretches: int) -> None:
        if extremes.shape[1:] == self.extremes.shape[1:]:
            self.extremes, self.stretches = extremes, stretches
            self._fit()

    def _extremes(self, values: np.ndarray) -> np.ndarray:
        values = values.reshape(len(values), -1)
        both = np.maximum.reduceat([values.max(0), -values.min(0)], self._starts, 1)
        return np.clip(both, -LARGEST, LARGEST)

    def _close(self, stretch: np.ndarray) -> None:
        """Its extremes take their places in the order, and the least ones drop out."""
        new = self._extremes(stretch)
        shifted = np.concatenate([[new], np.minimum(self.extremes[:-1], new)])
        self.extremes, self.stretches = np.maximum(self.extremes, shifted), self.stretches + 1
        self._fit()

    def _fit(self) -> None:
        self.low, self.high = self._reached_by(min(FEWEST + self.stretches // 10, MOST))
        is_constant = self.high - self.low <= 1e-12 * np.abs(self.high)
        self.width = np.where(is_constant, np.maximum(np.abs(self.high), 1), self.high - self.low)
        # With an axis for the envs, since NumPy is much quicker where it need not broadcast.
        reach = np.where(is_constant, *self.margins)[None] * self.width
        self.floor, self.ceiling = self.low - reach, self.high + reach
        if self._plausible:
            rare = self._reached_by(FEWEST)
            low, high = np.where(self.distance(rare) <= self._plausible, rare, self.high)
            self.floor, self.ceiling = np.minimum(self.floor, low), np.maximum(self.ceiling, high)

    def _reached_by(self, stretches: int) -> np.ndarray:
        """The lowest and the highest values that so many stretches have had."""
        high, minus_low = np.repeat(self.extremes[stretches - 1], self._sizes, 1)
        return np.reshape([-minus_low, high], (2, *self.shape))


class Outliers:
    """Each method returns its values as a learner should have them, and notes outliers in `found`.

    An outlier among the observations is moved to the edge of the usual range. A reward or a cost
    is cut to about what a whole episode's usual ones could add up to. So a prize or a crash
    outweighs the rest of its episode even the first time, and soon counts in full.
    """

    def __init__(self, seen: Arrays, agents: Sequence[AgentSpec]) -> None:
        """`seen` has random play's lengths, and its `usual_range` of each kind of value."""
        self.names, self.found = [agent.name for agent in agents], list[Outlier]()
        margin = np.clip(seen["lengths"].max(), MARGIN, LONGEST)
        starts = _starts(agents, seen["observation"].shape[2])
        self.ranges = {
            "observation": UsualRange(seen["observation"], MARGIN, OF_A_CONSTANT, starts),
            "reward": UsualRange(seen["reward"], margin, margin, plausible=PLAUSIBLE),
        }
        if seen["cost"].size:
            self.ranges["cost"] = UsualRange(seen["cost"], margin, margin, plausible=PLAUSIBLE)
        if "state" in seen:
            self.ranges["state"] = UsualRange(seen["state"], MARGIN, OF_A_CONSTANT)
        self._offset, self._length = _offset(self.ranges["reward"]), seen["lengths"][0]
        self.has_offset = bool(self._offset.any() and not np.ptp(seen["lengths"]))

    def __call__(self, kind: str, values: np.ndarray) -> np.ndarray:
        """`values` are [envs, ...], and must not change afterwards."""
        usual = self.ranges.get(kind)
        if not usual or (outside := usual.outside(values)) is None:
            return values
        distance = usual.distance(values) * outside
        for env in np.flatnonzero(distance.reshape(len(values), -1).max(1) > REPORTED):
            place = np.unravel_index(distance[env].argmax(), usual.shape)
            self.found.append(Outlier(self._name(kind, place), float(values[env][place])))
        if kind in ("reward", "cost"):
            return np.clip(values, usual.floor, usual.ceiling)
        return np.where(outside, np.clip(values, usual.low, usual.high), values)

    def centred(self, reward: np.ndarray, ends: np.ndarray, ages: Sequence[int]) -> np.ndarray:
        """A constant may be taken off the rewards only while all episodes last equally long."""
        self.has_offset = not np.any(ends & (ages != self._length))
        return reward - self._offset * self.has_offset

    def state(self) -> Arrays:
        arrays = {f"outliers/{kind}": each.extremes for kind, each in self.ranges.items()}
        return arrays | {
            f"outliers/{k}_stretches": np.array(x.stretches) for k, x in self.ranges.items()
        }

    def load(self, arrays: Arrays) -> None:
        for kind, usual in self.ranges.items():
            if (name := f"outliers/{kind}") in arrays:
                usual.load(arrays[name], int(arrays[f"{name}_stretches"]))

    def _name(self, kind: str, place: Sequence[np.intp]) -> str:
        if kind == "observation":
            return f"entry {place[1]} of {self.names[place[0]]}'s observation"
        if kind == "state":
            return f"entry {place[0]} of the state"
        return f"{self.names[place[0]]}'s reward" if kind == "reward" else "a constraint's cost"


def _offset(usual: UsualRange) -> np.ndarray:
    """For each agent, what must be taken off its rewards before they are rounded to float32."""
    middle = (usual.low + usual.high) / 2
    return np.where(np.abs(middle) > FAR_FROM_ZERO * usual.width, middle, 0.0)


def _starts(agents: Sequence[AgentSpec], size: int) -> np.ndarray:
    """Each number has a range of its own, except that all of an image's have one."""
    is_first = np.ones((len(agents), size), bool)
    for own, agent in zip(is_first, agents, strict=True):
        for image in agent.images:
            own[image.start + 1 : image.start + image.size] = False
    return np.flatnonzero(is_first)
