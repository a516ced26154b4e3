"""95% intervals."""

import numpy as np
import scipy  # which loads scipy.stats, a second's work, only when it is used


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
