"""Gymnasium ids, with the registering and the usual preprocessing of four suites of pictures."""

import contextlib
import importlib
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import wrappers

from maddpg_tf.errors import UserError, missing_extra

Options = dict[str, Any]


def _atari(name: str, options: Options) -> gymnasium.Env:
    """As in Mnih et al.: each action four times, four grey 84 × 84 frames, up to 30 no-ops."""
    ale = importlib.import_module("ale_py")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    options = {"frameskip": 1, "repeat_action_probability": 0.0, **options}
    env = gymnasium.make(name, **options)
    return wrappers.FrameStackObservation(wrappers.AtariPreprocessing(env), 4)


def _minatar(name: str, options: Options) -> gymnasium.Env:
    if "MinAtar/Breakout-v1" not in gymnasium.registry:
        importlib.import_module("minatar.gym").register_envs()
    return gymnasium.make(name, **options)


def _minigrid(name: str, options: Options) -> gymnasium.Env:
    """The view alone. Its three numbers per cell are labels, so each becomes one-hot."""
    env = gymnasium.make(name, **options)
    height, width, _ = env.observation_space["image"].shape  # type: ignore[index]
    kinds = np.repeat([0, 1, 2], [11, 6, 3])  # of object, of colour, of state
    labels = np.concatenate([np.arange(11), np.arange(6), np.arange(3)])
    space = gymnasium.spaces.Box(0, 1, (height, width, len(labels)), np.uint8)
    return wrappers.TransformObservation(
        env, lambda obs: (obs["image"][..., kinds] == labels).astype(np.uint8), space
    )


def _miniworld(name: str, options: Options) -> gymnasium.Env:
    """With no display it draws through EGL, which Mesa does on the CPU."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        importlib.import_module("pyglet").options["headless"] = True
    try:
        importlib.import_module("miniworld")
    except ModuleNotFoundError:
        raise missing_extra(f"--env {name}", "miniworld", "miniworld") from None
    except ImportError as error:
        raise UserError(
            f"--env {name} needs OpenGL: {error} On Debian: apt install libegl1 libgl1 "
            "libgl1-mesa-dri libglu1-mesa"
        ) from None
    with contextlib.redirect_stdout(None):  # it talks of its anti-aliasing
        return gymnasium.make(name, **options)


def _plain(name: str, options: Options) -> gymnasium.Env:
    """Gymnasium's own checks are for one agent, and warn of a reward for each of several."""
    return gymnasium.make(name, **{"disable_env_checker": True, **options})


class Suite(NamedTuple):
    ids: str  # a pattern
    modules: tuple[str, ...]
    extra: str
    make: Callable[[str, Options], gymnasium.Env]


SUITES = (
    Suite(r"ALE/.*|\w+NoFrameskip-v4", ("ale_py", "cv2"), "atari", _atari),
    Suite(r"MinAtar/.*", ("minatar",), "grids", _minatar),
    Suite(r"MiniGrid-.*", ("minigrid",), "grids", _minigrid),
    Suite(r"MiniWorld-.*", ("pyglet",), "miniworld", _miniworld),
)


def make(name: str, options: Options) -> gymnasium.Env:
    suite = next(
        (each for each in SUITES if re.fullmatch(each.ids, name)), Suite("", (), "", _plain)
    )
    for module in suite.modules:
        try:
            importlib.import_module(module)
        except ModuleNotFoundError:
            raise missing_extra(f"--env {name}", module, suite.extra) from None
    try:
        return suite.make(name, options)
    except gymnasium.error.Error as error:
        raise UserError(
            f"--env {name} is not module:callable or file.py:callable, and Gymnasium says: {error}"
        ) from None
