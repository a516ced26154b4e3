"""A scenario that was written for multiagent-particle-envs, made into its environment."""

import copy
import importlib
import importlib.util
import inspect
import re
import sys
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maddpg_tf.envs.loading.calling import attribute, called, keywords, takes_any_keyword
from maddpg_tf.envs.loading.importing import SUPPLIED
from maddpg_tf.envs.loading.old_gym import exposed
from maddpg_tf.errors import UserError, check_known

CALLED = (
    "make_world", "reset_world", "reward", "observation", "done", "post_step", "benchmark_data",
    "info",
)  # fmt: skip


def scenario_in(module: types.ModuleType) -> type:
    kinds = [
        each
        for each in vars(module).values()
        if inspect.isclass(each)
        and (each.__module__ == module.__name__ or each.__name__ == "Scenario")
        and (is_on_tensors(each) or hasattr(each, "make_world"))
    ]
    if not kinds:
        raise UserError(
            f"{module.__file__} defines no scenario: a class with make_world(), or a subclass of "
            "maddpg_tf.particles.Scenario. For an environment, use --env file.py:NAME."
        )
    return ([each for each in kinds if each.__name__ == "Scenario"] or kinds)[-1]


def is_on_tensors(kind: type) -> bool:
    """Asked by name, since importing the base class loads TensorFlow."""
    return any(base.__module__ == "maddpg_tf.particles.scenario" for base in kind.__mro__[1:])


def environment_of(kind: Any, notes: list[str], options: dict[str, Any]) -> Any:
    """Each option goes to the constructor, to make_world(), or to both.

    The environment's first step may add to `notes`.
    """
    of_class, of_world = keywords(kind), keywords(kind.make_world)[1:]
    if not (takes_any_keyword(kind) or takes_any_keyword(kind.make_world)):
        check_known("option of the scenario", options, of_class + of_world)
    if takes_any_keyword(kind.make_world):
        of_world += options.keys() - of_class
    scenario = called(
        kind, {k: v for k, v in options.items() if k in of_class or k not in of_world}
    )
    world = called(scenario.make_world, {k: v for k, v in options.items() if k in of_world})

    environment = _environment_class(world)
    callbacks = {"done_callback": scenario.done} if hasattr(scenario, "done") else {}
    if (info := _Info(scenario, notes)).methods:
        callbacks["info_callback"] = info
    post_step = getattr(scenario, "post_step", None)
    if post_step and "post_step_callback" in keywords(environment):
        callbacks["post_step_callback"], post_step = post_step, None
    rules = scenario.reset_world, scenario.reward, scenario.observation
    env = exposed(environment(world, *rules, **callbacks))
    if hasattr(scenario, "episode_limit"):
        env.episode_limit = scenario.episode_limit
    if post_step:
        own_step = env.step

        def step(*arguments: Any) -> Any:
            result = copy.deepcopy(own_step(*arguments))  # it may hold the world's own arrays
            post_step(world)
            return result

        env.step = step
    return env


def whose_code(env: Any) -> list[str]:
    """A note for an environment around a particle world, and none for any other."""
    world, kind = attribute(env, "world"), type(getattr(env, "unwrapped", env))
    environments = [base for base in kind.__mro__ if base.__name__ == "MultiAgentEnv"]
    kinds_of_world = [base for base in type(world).__mro__ if "step" in vars(base)]
    if not (environments and kinds_of_world and hasattr(world, "dim_p")):
        return []
    physics, environment = _whose(kinds_of_world[0]), _whose(environments[-1])
    return [f"The physics is {physics}, stepped from Python. MultiAgentEnv is {environment}."]


def _whose(kind: type) -> str:
    file = Path(getattr(sys.modules.get(kind.__module__), "__file__", None) or kind.__module__)
    return "maddpg-tf's" if SUPPLIED in file.parents else f"yours, in {file}"


def _environment_class(world: Any) -> type:
    """The one beside the world's own class, since forks rename the package."""
    for base in reversed(type(world).__mro__):
        package = getattr(sys.modules.get(base.__module__), "__package__", None)
        if package and not package.startswith("maddpg_tf"):
            if importlib.util.find_spec(name := f"{package}.environment"):
                if found := getattr(importlib.import_module(name), "MultiAgentEnv", None):
                    return found
    return importlib.import_module("multiagent.environment").MultiAgentEnv


class _Info:
    """benchmark_data() or info(), or both where they return dicts.

    Only step() calls it, since they may report what the world's step, reward() or done() has set.
    """

    def __init__(self, scenario: Any, notes: list[str]) -> None:
        names = [x for x in ("benchmark_data", "info") if callable(getattr(scenario, x, None))]
        self.methods, self._notes = {name: getattr(scenario, name) for name in names}, notes
        self._calls = 0

    def __call__(self, agent: Any, world: Any) -> Any:
        self._calls += 1
        results = []
        for name, method in list(self.methods.items()):
            try:
                results.append(method(agent, world))
            except Exception as error:  # as some of the original's do, which training never calls
                if self._calls > len(world.policy_agents):  # it worked at the first step
                    raise
                self._notes.append(f"{name}() fails with {error!r}, so it gives no metrics.")
                del self.methods[name]
        if len(results) == 2:
            if all(isinstance(result, Mapping) for result in results):
                return {**results[0], **results[1]}
            self._notes.append(
                "info() gives metrics beside benchmark_data() only if both return dicts."
            )
            del self.methods["info"]
        return results[0] if results else {}


def not_called(kind: type) -> list[str]:
    """A public method that neither we nor the scenario's own code calls may hold its rules."""
    files = {
        name: Path(method.__code__.co_filename)
        for name, method in inspect.getmembers(kind, inspect.isfunction)
    }
    source = b"".join(file.read_bytes() for file in set(files.values()) if file.is_file())
    names = [
        f"{name}()"
        for name in files
        if name not in CALLED and not name.startswith("_")
        if not re.search(rb"\.%b\b" % name.encode(), source)
    ]
    if not names:
        return []
    return [
        f"Nothing calls the scenario's {', '.join(names)}. If the game needs that, write a "
        "function that builds the environment, and give --env file.py:FUNCTION."
    ]
