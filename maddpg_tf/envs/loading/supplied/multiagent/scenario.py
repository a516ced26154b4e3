"""What a scenario file's class derives from."""

from typing import Any


class BaseScenario:
    def make_world(self) -> Any:
        raise NotImplementedError("A scenario must define make_world().")

    def reset_world(self, world: Any) -> None:
        raise NotImplementedError("A scenario must define reset_world().")
