"""JSON that gives back tuples, and keys that are not text. An environment's options need them."""

from typing import Any

TUPLE, ITEMS = "__tuple__", "__items__"


def tagged(value: Any) -> Any:
    """For `json.dumps`."""
    if isinstance(value, tuple):
        return {TUPLE: tagged(list(value))}
    if isinstance(value, list):
        return [tagged(each) for each in value]
    if not isinstance(value, dict):
        return value
    if all(isinstance(key, str) and key not in (TUPLE, ITEMS) for key in value):
        return {key: tagged(each) for key, each in value.items()}
    return {ITEMS: [tagged(list(item)) for item in value.items()]}


def untagged(data: dict[str, Any]) -> Any:
    """The `object_hook` of `json.loads`."""
    if TUPLE in data:
        return tuple(data[TUPLE])
    return dict(data[ITEMS]) if ITEMS in data else data
