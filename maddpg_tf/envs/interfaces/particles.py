"""The interface of multiagent-particle-envs, which declares Discrete actions and takes vectors."""

import functools
from typing import Any

from maddpg_tf.core.agents import Part
from maddpg_tf.envs.interfaces.plain import Plain
from maddpg_tf.envs.loading.calling import attribute


class Particles(Plain):
    name = "particles"

    @classmethod
    def fits(cls, env: Any, first: Any) -> bool:
        """By the package's world, its switch for integers, or its own MultiDiscrete."""
        spaces = getattr(env, "action_space", None)
        return isinstance(spaces, list | tuple) and (
            hasattr(attribute(env, "world"), "dim_p")
            or attribute(env, "discrete_action_input") is not None
            or any(type(x).__name__ == "MultiDiscrete" and not hasattr(x, "nvec") for x in spaces)
        )

    @functools.cached_property
    def vectors(self) -> bool:  # type: ignore[override]
        return not self.declared("discrete_action_input")

    def with_messages(self, agent: int, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        speaks = parts[-1].kind == "slots" and not getattr(self.member(agent), "silent", True)
        return (*parts[:-1], parts[-1]._replace(kind="message")) if speaks else parts
