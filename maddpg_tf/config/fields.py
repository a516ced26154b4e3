"""One setting: its default, its help and its range."""

import ast
import contextlib
import dataclasses
import json
import math
import numbers
import os
import typing
from collections.abc import Callable
from typing import Any

from maddpg_tf.errors import UserError, flag, unknown


def setting(
    default: Any,
    help: str,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
    read: Callable[[Any], Any] | None = None,
    applies: Callable[[Any], Any] | None = None,
    unset: Callable[[Any], Any] | None = None,
    neutral: bool = False,
) -> Any:
    """A setting that has several forms gives `read`, which checks one and returns its own.

    The rest says whether a report of a run lists it. `applies` tells whether it has any effect, and
    `unset` gives the value that stands for None. Both take core/applied.py's `Facts`. A `neutral`
    default leaves a mechanism out, as False, 0 and "auto" always do.
    """
    metadata = {"help": help, "low": low, "high": high, "choices": choices, "read": read}
    neutral |= default in (False, "auto")
    metadata |= {"applies": applies, "unset": unset, "neutral": neutral}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def literal(text: str) -> Any:
    """As JSON or Python would write it, and otherwise the text itself."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError, TypeError):
            return parse(text)
    return text


def kind_of(field: dataclasses.Field) -> type:
    """A field's type without its `| None` or its parameters."""
    if typing.get_origin(field.type) is dict:
        return dict
    return (typing.get_args(field.type) or (field.type,))[0]


def checked(field: dataclasses.Field, value: Any) -> Any:
    """The value as a plain instance of the field's type, if it is one that the field allows."""
    kind, name = kind_of(field), flag(field.name)
    if value is None and type(None) in typing.get_args(field.type):
        return None
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if field.metadata["read"]:
        return field.metadata["read"](value)
    if kind is int and isinstance(value, float) and value.is_integer():  # as in 6e4
        value = int(value)
    accepted: type = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise UserError(f"{name} must be {wanted.get(kind, 'a dict')}, not {value!r}.")
    value = kind(value)
    if kind is dict:
        try:
            json.dumps(value)
        except TypeError as error:
            raise UserError(f"{name} are saved with the run as JSON, but: {error}.") from None
    choices, low, high = (field.metadata[key] for key in ("choices", "low", "high"))
    if choices and value not in choices:
        raise unknown(name, value, choices)
    if kind in (int, float) and not (low <= value <= high and math.isfinite(value)):
        allowed = f"between {low:,} and {high:,}" if high < math.inf else f"{low} or more"
        raise UserError(f"{name} must be {allowed}, not {value}.")
    return value
