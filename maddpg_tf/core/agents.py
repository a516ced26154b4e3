"""What a learner knows of an agent: what it observes, and the parts of its action."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

from maddpg_tf.errors import check_known

Kind = Literal["movement", "message", "choice", "box"]


class Part(NamedTuple):
    """One independent piece of an agent's action, as its environment takes it.

    movement  the original's five slots: (nothing, +x, -x, +y, -y)
    message   a vector that sums to 1
    choice    one of `size` alternatives, numbered from `low[0]`: the vector's largest entry
    box       real numbers between `low` and `high`
    """

    kind: Kind
    size: int
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()


class Image(NamedTuple):
    """An observation that is a picture. It travels flattened, as any other does."""

    shape: tuple[int, ...]  # three axes, with the channels first or last
    brightest: float

    @property
    def channels_first(self) -> bool:
        return self.shape[0] < min(self.shape[1:])

    @property
    def side(self) -> int:
        """The shorter one."""
        return min(self.shape[1:] if self.channels_first else self.shape[:2])


class AgentSpec(NamedTuple):
    """What a learner needs to know of one agent."""

    name: str
    observation_size: int
    parts: tuple[Part, ...]
    adversary: bool = False
    image: Image | None = None
    # Where its legal-action mask begins in its observation: a 0 or 1 for each discrete slot.
    mask: int | None = None

    @property
    def action_size(self) -> int:
        return sum(part.size for part in self.parts)

    def to_json(self) -> dict[str, Any]:
        parts = [part._asdict() for part in self.parts]
        return self._asdict() | {"parts": parts, "image": self.image and self.image._asdict()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "AgentSpec":
        parts = tuple(
            Part(part["kind"], part["size"], tuple(part["low"]), tuple(part["high"]))
            for part in data["parts"]
        )
        check_known("kind of action", (part.kind for part in parts), get_args(Kind))
        image = data["image"] and Image(tuple(data["image"]["shape"]), data["image"]["brightest"])
        size, mask = data["observation_size"], data["mask"]
        return cls(data["name"], size, parts, data["adversary"], image, mask)
