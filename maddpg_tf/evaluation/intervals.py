"""95% intervals. Every one that is printed or drawn comes from here.

Scores are [seeds, episodes], and all seeds played the same episodes. A rule has one seed, and a
row of a log counts as one episode. NaN is an episode that did not report the metric. An infinite
score counts, and its mean has no interval.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy  # which loads scipy.special only when it is used


class Estimate(NamedTuple):
    mean: float
    half: float = math.nan  # of its interval's width, if it has one

    @property
    def ends(self) -> list[float] | None:
        return None if math.isnan(self.half) else [self.mean - self.half, self.mean + self.half]


def estimate(scores: np.ndarray) -> Estimate:
    """Of the mean of [seeds, episodes]. A list of independent values gets Student's interval."""
    return _of_sum([scores[:, None] if scores.ndim == 1 else scores])


def difference(ours: np.ndarray, theirs: np.ndarray) -> Estimate:
    """Of the means of two methods that played the same episodes, each with seeds of its own.

    With one seed of each this is Student's paired interval, and with one episode it is Welch's.
    """
    return _of_sum([ours, -theirs.astype(float)])


def interval(values: np.ndarray) -> list[float] | None:
    return estimate(values).ends


def bounds(values: np.ndarray) -> Sequence[float]:
    """Their interval, or their mean twice if they have none."""
    return interval(values) or (values.mean(),) * 2


def seed_means(scores: np.ndarray) -> np.ndarray:
    """Of the seeds that reported the metric."""
    with np.errstate(invalid="ignore"):  # infinities of both signs have no mean
        return np.nanmean(scores[~np.isnan(scores).all(1)], 1)


def _of_sum(tables: Sequence[np.ndarray]) -> Estimate:
    """Of the sum of the tables' means."""
    tables = [x[~np.isnan(x).all(1)].astype(float) for x in tables]
    if not all(map(len, tables)):
        return Estimate(math.nan)
    with np.errstate(invalid="ignore"):
        mean = sum(float(seed_means(x).mean()) for x in tables)
    reported = np.array([~np.isnan(x).all(0) for x in tables])
    seeds, episodes = min(map(len, tables)), int(reported.sum(1).min())
    if not math.isfinite(mean) or seeds == episodes == 1:
        return Estimate(mean)
    tables = [x[:, reported.any(0)] - np.nanmin(x) for x in tables]  # so equal scores are exactly 0
    scale = max(float(np.nanmax(x)) for x in tables) or 1.0  # or squares might overflow
    return Estimate(mean, scale * _half_width([_filled(x / scale) for x in tables], episodes))


def _filled(scores: np.ndarray) -> np.ndarray:
    """Without NaN, and with the same mean and the same standard error for each seed."""
    means, size = seed_means(scores)[:, None], scores.shape[1]
    known = (~np.isnan(scores)).sum(1, keepdims=True)
    stretch = np.sqrt(size * (size - 1) / (known * np.maximum(known - 1, 1)))
    return means + stretch * np.nan_to_num(scores - means)


def _half_width(tables: Sequence[np.ndarray], episodes: int) -> float:
    """A score is a seed's effect, plus an episode's, plus noise that belongs to the pair.

    The spread of the seeds' means holds their effects and the noise. That of the episodes' means
    holds their effects and the same noise, which is taken out so that it counts once.
    """
    several = [x for x in tables if len(x) > 1]
    parts = [(_variance_of_mean(x.mean(1)), len(x) - 1) for x in several]
    sources = []  # each a variance and its degrees of freedom
    if of_seeds := sum(variance for variance, _ in parts):  # pooled as Welch does
        sources.append((of_seeds, 1 / sum((x / of_seeds) ** 2 / freedom for x, freedom in parts)))
    if episodes > 1:
        noise = sum(_noise(x) / x.size for x in several)
        of_episodes = _variance_of_mean(np.sum([x.mean(0) for x in tables], 0)) - noise
        sources.append((max(of_episodes, 0), episodes - 1))
    if not (total := sum(variance for variance, _ in sources)):
        return 0.0
    # Satterthwaite's rule would square the shares. With two seeds it then covers as little as 86%.
    freedom = 1 / sum(variance / total / freedom for variance, freedom in sources)
    return float(scipy.special.stdtrit(freedom, 0.975) * math.sqrt(total))


def _variance_of_mean(values: np.ndarray) -> float:
    return float((values - values[0]).var(ddof=1) / len(values))


def _noise(scores: np.ndarray) -> float:
    """The variance that neither the seed nor the episode explains."""
    left = scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()
    return float(np.square(left).sum() / ((len(scores) - 1) * (scores.shape[1] - 1)))
