"""The variables of the user's modules, for a process that imports those modules afresh.

A script may have changed one, as in `market.PRICE = 10`, and every copy must play that game.
"""

import argparse
import contextlib
import enum
import functools
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

import cloudpickle
import numpy as np

from maddpg_tf.envs.loading.importing import is_the_users

DEPTH = 3  # of objects within objects, which may hold each other
Variables = dict[tuple[str, ...], bytes]  # pickled, by module and the attributes that lead there


def users_variables() -> Variables:
    """The script's own module is left out, since what it defines is sent whole."""
    names = [name for name in list(sys.modules) if is_the_users(name) and name != "__main__"]
    found = (pair for name in names for pair in _within(sys.modules[name], (name,)))
    return {path: cloudpickle.dumps(value) for path, value in found}


def restore(variables: Variables) -> None:
    """In the modules that this process has imported."""
    for (module, *owners, name), pickled in variables.items():
        with contextlib.suppress(KeyError, AttributeError):  # it has not
            owner = functools.reduce(getattr, owners, sys.modules[module])
            now: Any = getattr(owner, name, None)
            value = cloudpickle.loads(pickled)
            if type(now) is type(value) and (type(now) is dict or _is_record(now)):
                old, new = (getattr(each, "__dict__", each) for each in (now, value))
                old.clear()  # in place, since others may hold this very object
                old.update(new)
            else:
                setattr(owner, name, value)


def _within(owner: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Data, also that of the user's classes and objects, and functions that the script put in."""
    for name, value in list(getattr(owner, "__dict__", {}).items()):
        if name.startswith("__") or isinstance(value, enum.EnumMeta):
            continue
        if _is_data(value) or (inspect.isfunction(value) and value.__module__ == "__main__"):
            yield (*path, name), value
        elif _is_record(value) or (inspect.isclass(value) and is_the_users(value.__module__)):
            if len(path) < DEPTH:
                yield from _within(value, (*path, name))


def _is_record(value: Any) -> bool:
    """An object of one of the user's classes, or a namespace."""
    theirs = is_the_users(type(value).__module__) and not isinstance(value, enum.Enum | type)
    is_namespace = isinstance(value, types.SimpleNamespace | argparse.Namespace)
    return is_namespace or (theirs and hasattr(value, "__dict__"))


def _is_data(value: Any, depth: int = 2 * DEPTH) -> bool:
    if _is_record(value) or type(value) is dict:
        value = [*vars(value).values()] if _is_record(value) else [*value, *value.values()]
    if isinstance(value, list | tuple | set):
        return depth > 0 and all(_is_data(each, depth - 1) for each in value)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype != object
    return value is None or isinstance(value, int | float | str | enum.Enum)
