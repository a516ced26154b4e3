"""Registered ids, with the imports and the usual preprocessing of well-known suites."""

import contextlib
import dataclasses
import functools
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.envs.registration import EnvSpec, load_env_creator

from maddpg_tf.envs.loading import zoo
from maddpg_tf.errors import UserError, missing_extra

Options = dict[str, Any]


def _atari(name: str, options: Options) -> gymnasium.Env:
    """As in Mnih et al.: each action four times, four grey 84 × 84 frames, up to 30 no-ops."""
    ale = importlib.import_module("ale_py")
    ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    options = {"repeat_action_probability": 0.0, **options}
    if options.get("obs_type") == "ram":  # 128 bytes, with nothing to resize or to stack
        return gymnasium.make(name, **{"frameskip": 4, **options})
    env = gymnasium.make(name, **{"frameskip": 1, "obs_type": "grayscale", **options})
    repeats = 4 if options.get("frameskip", 1) == 1 else 1
    return wrappers.FrameStackObservation(wrappers.AtariPreprocessing(env, frame_skip=repeats), 4)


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
        _import_for(name, "miniworld", "miniworld")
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
    extra: str  # of ours that installs them, if there is one
    make: Callable[[str, Options], gymnasium.Env]


ATARI = Suite(r"ALE/.*|\w+NoFrameskip-v4", ("ale_py", "cv2"), "atari", _atari)
SUITES = (
    ATARI,
    Suite(r"MinAtar/.*", ("minatar",), "grids", _minatar),
    Suite(r"(MiniGrid|BabyAI)-.*", ("minigrid",), "grids", _minigrid),
    Suite(r"MiniWorld-.*", ("pyglet",), "miniworld", _miniworld),
    Suite(r"Foraging-.*", ("lbforaging",), "", _plain),
    Suite(r"rware-.*", ("rware",), "", _plain),
)


def make(name: str, options: Options) -> Any:
    """From Gymnasium's registry, or else from PettingZoo's."""
    try:
        if name not in gymnasium.registry and (spec := zoo.spec_of(name)):
            return zoo.make(spec, options)
        suite = _suite_of(name)
        for module in suite.modules:
            _import_for(name, module, suite.extra)
        return suite.make(name, options)
    except TypeError as error:
        if not (keyword := re.search(r"unexpected keyword argument ('\w+')", str(error))):
            raise
        raise UserError(f"--env {name} has no option {keyword[1]}.") from None
    except gymnasium.error.DependencyNotInstalled as error:
        raise UserError(f"--env {name} cannot be made: {error}") from None
    except gymnasium.error.Error as error:
        zoo.refuse_another_name(name)
        raise UserError(
            f"--env {name} is not module:callable or file.py:callable, and Gymnasium says: {error} "
            "If a module or a file registers that id, give --env MODULE:ID or --env FILE.py:ID."
        ) from None


def notes_on(name: str, options: Options) -> list[str]:
    """How what is played differs from the id's own task."""
    spec = gymnasium.registry.get(name.rpartition(":")[2])
    make = spec and _suite_of(spec.id).make
    if make is _minigrid:
        return ["Agents see only the view. The mission is left out, also where it changes."]
    if spec and make is _atari and "repeat_action_probability" not in options:
        sticky = spec.kwargs.get("repeat_action_probability", 0)
        remedy = f" --option repeat_action_probability={sticky} keeps the id's own." * bool(sticky)
        return [f"Each action lasts 4 frames and none is sticky, as in Mnih et al.{remedy}"]
    return []


def registered(name: str) -> Callable[..., Any] | None:
    """What makes this id in a process that has not run the script that registered it."""
    spec: Any = gymnasium.registry.get(name) or zoo.spec_of(name)
    if spec is None:
        return None
    if str(spec.entry_point).startswith("__main__:"):
        spec = dataclasses.replace(spec, entry_point=load_env_creator(spec.entry_point))
    return functools.partial(_make_registered, spec)


def _make_registered(spec: Any, /, **options: Any) -> Any:
    if not isinstance(spec, EnvSpec):
        return zoo.make(spec, options)
    if not _suite_of(spec.id).modules:  # which register it themselves
        gymnasium.registry[spec.id] = spec
    return make(spec.id, options)


def _suite_of(name: str) -> Suite:
    for suite in SUITES:
        if re.fullmatch(suite.ids, name) and (suite.extra or name not in gymnasium.registry):
            return suite
    if re.fullmatch(r"[A-Za-z]+-v[04]", name):  # only the registry can say that Pong-v4 is a game
        if name not in gymnasium.registry and importlib.util.find_spec("ale_py"):
            importlib.import_module("ale_py")
        if "ale_py" in str(getattr(gymnasium.registry.get(name), "entry_point", "")):
            return ATARI
    return Suite("", (), "", _plain)


def _import_for(name: str, module: str, extra: str) -> None:
    try:
        importlib.import_module(module)
    except ModuleNotFoundError:
        if extra:
            raise missing_extra(f"--env {name}", module, extra) from None
        raise UserError(f"--env {name} needs {module}: pip install {module}") from None
