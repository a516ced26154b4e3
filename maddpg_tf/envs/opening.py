"""Makes the environment that a run's settings name."""

import importlib
import inspect
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

from maddpg_tf.config.settings import Settings
from maddpg_tf.envs import importing
from maddpg_tf.envs.stepped import SteppedEnv, seed_globals
from maddpg_tf.envs.tensor import TensorEnv, built_in
from maddpg_tf.envs.trial import settle_discrete_actions
from maddpg_tf.errors import UserError, flag, unknown
from maddpg_tf.particles.scenario import Scenario

Env = TensorEnv | SteppedEnv
IN_MEMORY = "<python>"  # begins the name of an environment that was given as an object


def name_of(source: Any) -> str:
    """What a run stores of an environment that was given as an object."""
    module, name = getattr(source, "__module__", None), getattr(source, "__qualname__", "")
    if (
        module
        and module != "__main__"
        and name
        and "<" not in name
        and not inspect.ismethod(source)
    ):
        return f"{module}:{name}"
    return f"{IN_MEMORY} {name or type(source).__name__}"


def is_instance(source: Any) -> bool:
    return hasattr(source, "step") and not inspect.isclass(source)


def open_env(settings: Settings, source: Any = None, pictures: bool = False) -> Env:
    """`source` is an environment, or a callable that makes one, in the place of `settings.env`."""
    if not settings.env and not settings.scenario.endswith(".py"):
        return _tensor_env(built_in(settings.scenario, settings.options), settings)
    seed_globals(settings.seed)  # before the import: some environments draw their map there
    if not settings.env:
        return _scenario_file(importing.module_from(Path(settings.scenario)), settings)
    if source is None:
        if settings.env.startswith(IN_MEMORY):
            raise UserError(
                f"This run's environment was a Python object ({settings.env}). Give it again: "
                "--env file.py:NAME, or env=... in Python."
            )
        source = importing.factory(settings.env)
    if is_instance(source):
        return _stepped_env(source, settings, [], borrowed=True)
    if not callable(source):
        raise UserError(f"{settings.env} is {source!r:.80}, which does not make an environment.")
    options = dict(settings.options)
    if pictures and "render_mode" not in options:
        try:
            return _stepped_env(source(**options, render_mode="rgb_array"), settings, [])
        except TypeError:
            pass  # it has no such option, and may draw all the same
    return _stepped_env(_called(source, options), settings, [])


def _called(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    signature = inspect.signature(function)
    try:
        signature.bind(**options)
    except TypeError as error:
        name = getattr(function, "__qualname__", "the environment")
        for option in options.keys() - signature.parameters.keys():
            raise unknown(f"option of {name}", option, signature.parameters) from None
        raise UserError(f"Cannot call {name}: {error}. Give it as --option NAME=VALUE.") from None
    return function(**options)


def _tensor_env(scenario: Scenario, settings: Settings) -> TensorEnv:
    for name in ("action_size", "action_bounds", "done_is_timeout"):
        if getattr(settings, name):
            raise UserError(f"{flag(name)} is for --env. A scenario says this itself.")
    assert settings.episode_limit is not None
    return TensorEnv(scenario, settings.episode_limit)


def _stepped_env(
    env: Any, settings: Settings, notes: list[str], borrowed: bool = False
) -> SteppedEnv:
    if settings.reset_outside_arena:
        raise UserError("--reset-outside-arena is for scenarios that are written on tensors.")
    world = getattr(env, "world", None)
    for kind in type(world).__mro__:
        if kind.__module__ == "multiagent.core" and kind.__name__ == "World":
            file = Path(inspect.getfile(kind.step))  # type: ignore[attr-defined]
            whose = "maddpg-tf's" if importing.SUPPLIED in file.parents else f"yours, in {file}"
            notes.append(f"The physics is {whose}, stepped from Python.")
    stepped = SteppedEnv(env, settings, notes, borrowed)
    settle_discrete_actions(stepped)
    return stepped


def _scenario_file(module: types.ModuleType, settings: Settings) -> Env:
    kinds = [
        each
        for each in vars(module).values()
        if inspect.isclass(each)
        and (each.__module__ == module.__name__ or each.__name__ == "Scenario")
        if each is not Scenario and (issubclass(each, Scenario) or hasattr(each, "make_world"))
    ]
    kinds = [each for each in kinds if each.__name__ == "Scenario"] or kinds
    if not kinds:
        raise UserError(
            f"{settings.scenario} defines no scenario: a class with make_world(), or a subclass of "
            "maddpg_tf.particles.Scenario. For an environment, use --env file.py:NAME."
        )
    if issubclass(kinds[-1], Scenario):
        return _tensor_env(_called(kinds[-1], settings.options), settings)

    scenario: Any = kinds[-1]()
    notes = []
    world = _called(scenario.make_world, settings.options)
    callbacks = {"done_callback": scenario.done} if hasattr(scenario, "done") else {}
    if hasattr(scenario, "benchmark_data"):
        scenario.reset_world(world)
        try:
            for agent in world.policy_agents:
                scenario.benchmark_data(agent, world)
            callbacks["info_callback"] = scenario.benchmark_data
        except Exception as error:  # as some of the original's do, which training never calls
            notes.append(f"benchmark_data() fails with {error!r}, so it gives no metrics.")
    environment = importlib.import_module("multiagent.environment")
    env = environment.MultiAgentEnv(
        world, scenario.reset_world, scenario.reward, scenario.observation, **callbacks
    )
    return _stepped_env(env, settings, notes)
