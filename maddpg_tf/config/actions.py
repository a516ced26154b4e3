"""The forms of --action-size and --action-bounds, for all agents or for each."""

from typing import Any

import numpy as np

from maddpg_tf.errors import UserError

MAX_ACTION = 10_000


def read_sizes(value: Any) -> int | str:
    """One size as a number, and a size for each agent as in "1,2"."""
    texts = [each.strip() for each in _joined(value).split(",")]
    if not all(each.isdecimal() and 1 <= int(each) <= MAX_ACTION for each in texts):
        raise UserError(
            f"--action-size must be a whole number between 1 and {MAX_ACTION:,}, or one for each "
            f"agent as in 1,2, not {value!r}."
        )
    return int(texts[0]) if len(texts) == 1 else ",".join(texts)


def read_bounds(value: Any) -> str:
    """As on the command line. A list of lists has one for each agent."""
    if not (isinstance(value, str) or _is_list(value)):
        raise UserError(f"--action-bounds must be low,high, not {value!r}.")
    if _is_list(value) and any(map(_is_list, value)):
        return ";".join(map(_joined, value))
    return _joined(value)


def _joined(value: Any) -> str:
    return ",".join(map(_joined, value)) if _is_list(value) else str(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)
