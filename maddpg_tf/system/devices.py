"""Where variables are made. A compiled function then runs where its variables are."""

import contextlib
import contextvars
from collections.abc import Iterator

import tensorflow as tf

from maddpg_tf.errors import UserError

CPU = "/device:CPU:0"
_current = contextvars.ContextVar("device", default=CPU)


@contextlib.contextmanager
def placed(name: str | None = None) -> Iterator[None]:
    """On a device such as gpu or gpu:1. Without a name it is the enclosing one, or the CPU."""
    token = _current.set(_device(name) if name else _current.get())
    try:
        with tf.device(_current.get()):
            yield
    finally:
        _current.reset(token)


def _device(name: str) -> str:
    known = {
        device.name.removeprefix("/device:").lower(): device.name
        for device in tf.config.list_logical_devices()
    }
    wanted = name.lower() if ":" in name else f"{name.lower()}:0"
    if wanted not in known:
        raise UserError(f"TensorFlow sees no --device {name}. Choose from: {', '.join(known)}.")
    return known[wanted]
