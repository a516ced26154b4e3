"""The settings that `tune` searches, and Optuna's choice of the next ones to try."""

import math
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from maddpg_tf.config.fields import kind_of
from maddpg_tf.config.resolving import FIELDS, RECORDING, SHORTHANDS
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.applied import OPTION, in_effect
from maddpg_tf.core.records import Config
from maddpg_tf.errors import UserError, check_known, flag
from maddpg_tf.figures.labels import RULE

Space = dict[str, tuple[float, float] | list]  # each a range, or the values to choose from
Values = dict[str, Any]

# All trials must have these in common, or their scores would not compare.
FIXED = (
    "seed", "num_steps", "num_episodes", "max_episode_len", "scenario", "env", "options",
    "at_most", "at_least", *RECORDING,
)  # fmt: skip
ATTEMPTS = 200  # to find values that have not been tried


def _around(value: float, factor: float) -> tuple[float, float]:
    return _rounded(value / factor), _rounded(value * factor)


def _discounts(gamma: float) -> list[float]:
    """They look ahead from a quarter as far to twice as far."""
    return sorted({round(max(1 - (1 - gamma) * k, 0), 4) for k in (4, 2, 0.5)} | {gamma})


# Each from the value that the recipe gives, since recipes differ by more than these ranges span.
USUAL: dict[str, Callable[[Any], Any]] = {
    "lr": lambda rate: _around(rate, 5),
    "actor_lr": lambda rate: _around(rate, 5),
    "critic_lr": lambda rate: _around(rate, 5),
    "gamma": _discounts,
    "num_units": lambda units: [units // 2, units, units * 2],
    "tau": lambda tau: (_rounded(tau / 10), min(_rounded(tau * 3), 1.0)),
    "n_step": lambda steps: sorted({1, 3, 6, steps}),
    "final_entropy": lambda entropy: (max(entropy - 2.5, -10), min(entropy + 1, 0)),
    "final_noise": lambda share: (min(share, 0.05), 1.0),
    "entropy_weight": lambda weight: _around(weight, 10),
    "gae_lambda": lambda value: sorted({0.5, 0.8, 0.95, value}),
    "epochs": lambda epochs: sorted({4, 10, 15, epochs}),
    "rollout_steps": lambda steps: sorted({5, 20, 50, steps}),
    "target_every": lambda steps: [steps // 4, steps, steps * 4],
}


def usual_space(config: Config, given: Collection[str]) -> Space:
    """Those of `USUAL` that have an effect in the run, and that the user has not given."""
    free = {name: x for name, x in in_effect(config).items() if name not in given and x}
    if config.settings.init_from:  # whose networks have their width
        free.pop("num_units", None)
    if config.settings.asynchronous and "actor_lr" in free:  # which has one rate
        free["lr"] = free.pop("actor_lr")
        del free["critic_lr"]
    return {name: make(free[name]) for name, make in USUAL.items() if name in free}


def read_space(vary: Mapping[str, Any], given: Mapping[str, Any]) -> Space:
    space: Space = {}
    taken = {*given, *(OPTION + name for name in given.get("options", ()))}
    for name, values in vary.items():
        if (setting := name.partition(".")[0]) in FIXED:
            raise UserError(f"{flag(setting)} cannot be searched: all trials must have the same.")
        if not name.startswith(OPTION):
            check_known("setting", [name], [*FIELDS, *SHORTHANDS])
        if twice := taken & set(SHORTHANDS.get(name, [name])):
            raise UserError(f"{flag(min(twice))} is given twice. Either fix it or search it.")
        taken |= set(SHORTHANDS.get(name, [name]))
        space[name] = range_or_list(name, values)
    return space


def range_or_list(name: str, values: Any) -> tuple[float, float] | list:
    is_range = isinstance(values, tuple) and len(values) == 2 and all(map(_is_number, values))
    if is_range and values[0] < values[1]:
        return values if _is_whole(name, values) else (float(values[0]), float(values[1]))
    if isinstance(values, list) and len(values) > 1:
        return values
    raise UserError(
        f"{name} needs a range from low to high, or several values, not {values!r}. Write "
        "0.1..0.5 or 1,2,3; in Python, (0.1, 0.5) or [1, 2, 3]."
    )


def described(space: Space) -> str:
    """As --vary takes each."""
    return " ".join(
        f"{name}={('..' if isinstance(values, tuple) else ',').join(map(str, values))}"
        for name, values in space.items()
    )


def values_in(settings: Settings, space: Space) -> Values:
    """What a run has for each of these, or None if it leaves an option of the task unset."""
    own = vars(settings) | {OPTION + name: value for name, value in settings.options.items()}
    for name, parts in SHORTHANDS.items():
        own[name] = own.get(parts[0]) if own.get(parts[0]) == own.get(parts[1]) else None
    return {name: own.get(name) for name in space}


def suggest(space: Space, tried: Sequence[Values], ranks: Sequence[int | None]) -> Values | None:
    """Values that are new, unless all have been tried.

    `tried` is in the order in which the trials began, since Optuna's TPE trusts later ones more.
    The best has rank 0, and one that is running has none. A rank can hold what a score cannot:
    limits that were broken, early stops and failures. The study is made anew each time, so a
    search that is resumed chooses as it would have without the break.
    """
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions = {name: _distribution(name, values) for name, values in space.items()}
    study, states = optuna.create_study(direction="minimize"), optuna.trial.TrialState
    for values, rank in zip(tried, ranks, strict=True):
        if (params := _as_params(values, space)) is not None:
            state = states.RUNNING if rank is None else states.COMPLETE
            known: Any = {"params": params, "distributions": distributions, "value": rank}
            study.add_trial(optuna.trial.create_trial(state=state, **known))
    for attempt in range(ATTEMPTS):
        sampler = optuna.samplers.RandomSampler if attempt else optuna.samplers.TPESampler
        study.sampler = sampler(seed=ATTEMPTS * len(tried) + attempt)
        params = study.ask(distributions).params
        values = {name: _as_value(params[name], each) for name, each in space.items()}
        if values not in tried:
            return values
    return None


def _distribution(name: str, values: tuple[float, float] | list) -> Any:
    """A choice goes by its place in the list, so that it may be any value."""
    from optuna import distributions

    if isinstance(values, list):
        return distributions.CategoricalDistribution(range(len(values)))
    low, high = values
    if _is_whole(name, values):
        return distributions.IntDistribution(int(low), int(high), log=_is_wide(low, high))
    return distributions.FloatDistribution(low, high, log=_is_wide(low, high))


def _as_params(values: Values, space: Space) -> Values | None:
    """None for the default's values, if they lie outside the space."""
    params = {}
    for name, allowed in space.items():
        value = values[name]
        if isinstance(allowed, list) and value in allowed:
            params[name] = allowed.index(value)
        elif isinstance(allowed, tuple) and _is_number(value) and allowed[0] <= value <= allowed[1]:
            params[name] = value
    return params if len(params) == len(space) else None


def _as_value(param: Any, allowed: tuple[float, float] | list) -> Any:
    """Rounded, so that a paper can print the very value that was tried."""
    if isinstance(allowed, list):
        return allowed[param]
    if isinstance(param, int):
        return param
    low, high = allowed
    places = 2 - math.ceil(math.log10(high - low))
    return min(max(_rounded(param) if _is_wide(low, high) else round(param, places), low), high)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _is_wide(low: float, high: float) -> bool:
    """Such a range is searched on a log scale."""
    return low > 0 and high / low > 9.99


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_whole(name: str, ends: Sequence[float]) -> bool:
    if name.startswith((OPTION, RULE)):
        return all(isinstance(end, numbers.Integral) for end in ends)
    return kind_of(FIELDS[SHORTHANDS.get(name, [name])[0]]) is int
