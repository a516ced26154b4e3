"""The variables of the user's modules, for a process that imports those modules afresh.

A script may have changed one, as in `market.PRICE = 10`, and every copy must play that game.
"""

import argparse
import contextlib
import functools
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from maddpg_tf.envs.loading.importing import is_the_users

Variables = dict[tuple[str, ...], Any]  # by a module's name and the attributes that lead there


def users_variables() -> Variables:
    """The script's own module is left out, since what it defines is sent whole."""
    names = [name for name in list(sys.modules) if is_the_users(name) and name != "__main__"]
    return dict(pair for name in names for pair in _within(sys.modules[name], (name,)))


def restore(variables: Variables) -> None:
    """In the modules that this process has imported."""
    for (module, *owners, name), value in variables.items():
        with contextlib.suppress(KeyError, AttributeError):  # not imported, or frozen
            owner = functools.reduce(getattr, owners, sys.modules[module])
            now: Any = getattr(owner, name, None)
            if type(now) is dict and type(value) is dict:  # others may hold this very dict
                now.clear()
                now.update(value)
            else:
                setattr(owner, name, value)


def _within(owner: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Data, also that of the user's classes and objects, and what the script has put in."""
    for name, value in list(getattr(owner, "__dict__", {}).items()):
        if name.startswith("__"):
            continue
        home = (value if inspect.isclass(value) else type(value)).__module__
        if _is_data(value) or (inspect.isfunction(value) and value.__module__ == "__main__"):
            yield (*path, name), value
        elif is_the_users(home) or isinstance(value, types.SimpleNamespace | argparse.Namespace):
            if len(path) < 3:  # objects may hold each other
                yield from _within(value, (*path, name))


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple, set, dict):
        return all(map(_is_data, value.items() if isinstance(value, dict) else value))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype != object
    return value is None or type(value) in (bool, int, float, str)
