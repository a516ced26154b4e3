"""The records that pass between environments, learners and analysis. No TensorFlow here."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from maddpg_tf.config.settings import Settings
from maddpg_tf.errors import check_known

Kind = Literal["movement", "message", "choice", "box"]
Arrays = dict[str, np.ndarray]
Row = dict[str, float]
Architectures = dict[str, dict[str, Any]]  # Keras's configuration, by role and then by sizes
# (observation size, action size) -> a model from an observation to logits
ActorBuilder = Callable[[int, int], Any]
# (observation sizes, action sizes) -> a model from [observations, actions] to Q
CriticBuilder = Callable[[Sequence[int], Sequence[int]], Any]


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
        image = data.get("image") and Image(
            tuple(data["image"]["shape"]), data["image"]["brightest"]
        )
        size, mask = data["observation_size"], data.get("mask")
        return cls(data["name"], size, parts, data["adversary"], image, mask)


class Normaliser(NamedTuple):
    """Standardises one agent's observations, in float64: they may be large and vary little."""

    mean: np.ndarray
    deviation: np.ndarray

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        return (obs - self.mean) / self.deviation

    @classmethod
    def padded(cls, normalisers: Sequence["Normaliser"]) -> "Normaliser":
        """One for all agents' zero-padded observations, [agents, size]."""
        shape = (len(normalisers), max(len(each.mean) for each in normalisers))
        joint = cls(np.zeros(shape), np.ones(shape))
        for i, (mean, deviation) in enumerate(normalisers):
            joint.mean[i, : len(mean)], joint.deviation[i, : len(mean)] = mean, deviation
        return joint


class Checkpoint(NamedTuple):
    arrays: Arrays
    counters: dict[str, Any]  # whatever JSON can hold


class Config(NamedTuple):
    """All that is known of a run before its first step."""

    settings: Settings
    agents: tuple[AgentSpec, ...]
    normalisers: list[Normaliser] | None = None  # per agent, where observations are standardised
    architectures: Architectures | None = None  # of the user's own networks
    started_from: str | None = None  # the run or checkpoint that gave the first weights
    state: Normaliser | None = None  # of the environment's state(), where critics see it

    @property
    def state_size(self) -> int:
        return len(self.state.mean) if self.state else 0


class Builders(NamedTuple):
    """The user's own functions, where they gave any."""

    actor: ActorBuilder | None = None
    critic: CriticBuilder | None = None
    rule: Callable[..., Any] | None = None  # of a frozen team, if it was given as a function
    td_target: Callable[..., Any] | None = None
    critic_loss: Callable[..., Any] | None = None
    actor_loss: Callable[..., Any] | None = None


class Progress(NamedTuple):
    """How far training has come, and the log rows completed since the last record."""

    episodes: int
    steps: int
    updates: int
    fraction: float  # of the whole run
    rows: list[dict[str, Row]]  # each maps a log's name, such as "rewards", to its new row


def teams(agents: Sequence[AgentSpec]) -> dict[str, list[int]]:
    """The members of each team, or nothing where all agents are on one side."""
    adversaries = [i for i, agent in enumerate(agents) if agent.adversary]
    good = [i for i, agent in enumerate(agents) if not agent.adversary]
    return {"adversary": adversaries, "good": good} if adversaries and good else {}


def draw_sub_policies(
    agents: Sequence[AgentSpec], episodes: int, rng: np.random.Generator
) -> np.ndarray:
    """For `Policy.begin`: [agents, episodes]."""
    return rng.random((2, episodes), np.float32)[[int(agent.adversary) for agent in agents]]


def by_agent_and_team(prefix: str, values: np.ndarray, agents: Sequence[AgentSpec]) -> Arrays:
    """Names the total, each agent's and each team's mean member's share of values [..., agents]."""
    named = {f"{prefix}_total": values.sum(-1)}
    named |= {f"{prefix}_agent_{i}": values[..., i] for i in range(len(agents))}
    named |= {f"{prefix}_{team}": values[..., who].mean(-1) for team, who in teams(agents).items()}
    return named


def columns(rows: Iterable[Mapping[str, float]]) -> Arrays:
    """Rows turned into columns, with NaN where a row lacks a name."""
    rows = list(rows)
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: np.array([row.get(name, np.nan) for row in rows]) for name in names}
