"""Usage: maddpg-tf check --env FILE.py:NAME [flags]
       maddpg-tf check --scenario NAME [flags]

Plays at random for a moment, and shows what was understood. It takes the flags of train, and
writes nothing.
"""

import contextlib
from collections.abc import Sequence

import numpy as np

from maddpg_tf.cli import train
from maddpg_tf.cli.flags import Flags
from maddpg_tf.config.resolving import FIELDS, SHORTHANDS, resolve
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.numbers import significant, with_interval
from maddpg_tf.errors import UserError, warn
from maddpg_tf.evaluation.intervals import estimate


def define() -> Flags:
    return train.define(__doc__, "Give --env or --scenario before it.")


def settings_of(arguments: Sequence[str]) -> Settings:
    return _settings(define().parse(arguments))


def _settings(flags: Flags) -> Settings:
    given = flags.given([*FIELDS, *SHORTHANDS])
    if not given.keys() & {"env", "scenario"}:
        raise UserError("Say what to check, with --env or --scenario.")
    return resolve(**given)


def _of_returns(returns: np.ndarray) -> str:
    """`returns` is [episodes, agents]."""
    totals, each = returns.sum(1), ", ".join(map(significant, returns.mean(0)))
    by_agent = f" in total ({each} by agent)" if returns.shape[1] > 1 else ""
    if len(totals) == 1:
        return f"a return of {significant(totals[0])}{by_agent} in one episode, so with no interval"
    if not np.ptp(totals):
        return f"a return of {significant(totals[0])}{by_agent} in each of {len(totals):,} episodes"
    mean = with_interval(*estimate(totals))
    return (
        f"a return of {mean}{by_agent}, the mean of {len(totals):,} episodes with its 95% interval"
    )


def main(flags: Flags) -> None:
    settings = _settings(flags)
    from maddpg_tf.envs.loading.opening import open_env
    from maddpg_tf.envs.probing.description import describe

    with contextlib.closing(open_env(settings)) as env:
        facts, returns, doubts = describe(env, settings.seed)
    for heading, text in (facts | {"Random play": _of_returns(returns)}).items():
        print(f"{heading:15}" + text.replace("\n", "\n" + " " * 15))
    for note in env.notes:
        print(note, flush=True)
    for doubt in doubts:
        warn(doubt)
