"""95% intervals."""

import math
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.stats, a second's work, only when it is used


class Estimate(NamedTuple):
    mean: float
    half: float = math.nan  # of its interval's width, if it has one

    @property
    def ends(self) -> list[float] | None:
        return None if math.isnan(self.half) else [self.mean - self.half, self.mean + self.half]


def interval(values: np.ndarray) -> list[float] | None:
    """Student's, of the mean. One value gives none."""
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return None
    if not np.ptp(values):
        return [float(values[0])] * 2
    ends = scipy.stats.t.interval(0.95, len(values) - 1, values.mean(), scipy.stats.sem(values))
    return [float(end) for end in ends]


def half_widths(values: np.ndarray) -> np.ndarray:
    """Of the interval of each column of [seeds, points], and NaN where there is none."""
    ends = np.array([interval(column) or [np.nan] * 2 for column in values.T])
    return (ends[:, 1] - ends[:, 0]) / 2


def estimate(values: np.ndarray) -> Estimate:
    return Estimate(float(np.nanmean(values)), float(half_widths(values[:, None])[0]))


def difference(ours: np.ndarray, theirs: np.ndarray) -> Estimate:
    """Of two methods' means. Each is [seeds, episodes], and both played the same episodes.

    Chance enters by our seeds, by theirs and by the episodes, whose own difficulty cancels in the
    pairs. The three variances add, with Welch and Satterthwaite's degrees of freedom. With one seed
    of each this is Student's paired interval, and with one episode it is Welch's.
    """
    shared = np.isfinite(ours).any(0) & np.isfinite(theirs).any(0)  # a metric may be missing
    if not shared.any():
        return Estimate(math.nan)
    both = [np.ma.masked_invalid(each[:, shared]) for each in (ours, theirs)]
    by_episode = (both[0].mean(0) - both[1].mean(0)).compressed()
    by_seed = [each.mean(1).compressed() for each in both]
    mean = float(by_episode.mean())
    if len(by_episode) < 2 and min(map(len, by_seed)) < 2:
        return Estimate(mean)
    samples = [each for each in (by_episode, *by_seed) if np.ptp(each)]
    if not samples:
        return Estimate(mean, 0.0)
    variances = np.array([each.var(ddof=1) / len(each) for each in samples])
    shares = variances / variances.sum()
    freedom = 1 / sum(x**2 / (len(each) - 1) for x, each in zip(shares, samples, strict=True))
    return Estimate(mean, float(scipy.stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5))
