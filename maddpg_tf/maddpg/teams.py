"""Who learns, what each critic sees, and where each agent's numbers lie in the padded tensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maddpg_tf.config.settings import MAX_AGENTS, Settings
from maddpg_tf.core.records import AgentSpec
from maddpg_tf.errors import UserError
from maddpg_tf.maddpg.exploration import Heads


class View(NamedTuple):
    """What one critic takes, in the order that it takes it."""

    observed: list[int]  # agents
    acting: list[int]  # learners


class Layout:
    """Observations are [agents, observation_size, batch]; actions [learners, action_size, batch].

    Agents that do not learn are part of the environment: critics see what they observe, but not
    what they do. A slot is one set of weights. Learners that share parameters have one slot.
    """

    def __init__(self, agents: Sequence[AgentSpec], settings: Settings) -> None:
        if len(agents) > MAX_AGENTS:
            raise UserError(f"There are {len(agents)} agents; the limit is {MAX_AGENTS}.")
        self.agents, self.settings = tuple(agents), settings
        self.on_adversary_side = _adversary_side(agents, settings)
        self.policies = [
            settings.adv_policy if side else settings.good_policy for side in self.on_adversary_side
        ]
        self.learners = [i for i, name in enumerate(self.policies) if name in ("maddpg", "ddpg")]
        if not self.learners:
            raise UserError(
                f"No agent of {settings.task} would learn: all are {self.policies[0]} or fixed. "
                "Set --good-policy or --adv-policy to maddpg."
            )
        self.ensemble_sizes = [
            settings.adv_ensemble if self.on_adversary_side[i] else settings.good_ensemble
            for i in self.learners
        ]
        self.heads = Heads([agents[i] for i in self.learners], settings.movement)
        self.observation_size = max(agent.observation_size for agent in agents)
        self.action_size = self.heads.size

        kinds = [
            (self.on_adversary_side[i], agents[i][1:]) if settings.share_parameters else i
            for i in self.learners
        ]
        # For each learner, the first learner with the same weights.
        self.leaders = [kinds.index(kind) for kind in kinds]
        self.owners = sorted(set(self.leaders))  # one learner per slot
        self.slots = [self.owners.index(leader) for leader in self.leaders]
        self.views = [self._view(k, settings) for k in range(len(self.learners))]

    @property
    def shares(self) -> bool:
        return len(self.owners) < len(self.learners)

    @property
    def has_ensembles(self) -> bool:
        return max(self.ensemble_sizes) > 1

    def swaps(self, learner: int) -> View:
        """All agents and all learners in order, but with this one and its leader swapped.

        A shared critic knows whom it judges by finding that agent in the leader's place.
        """
        own, leader = learner, self.leaders[learner]
        acting, observed = list(range(len(self.learners))), list(range(len(self.agents)))
        acting[own], acting[leader] = leader, own
        own, leader = self.learners[own], self.learners[leader]
        observed[own], observed[leader] = leader, own
        return View(observed, acting)

    def _view(self, learner: int, settings: Settings) -> View:
        agent, everyone = self.learners[learner], self.swaps(learner)
        if self.policies[agent] == "ddpg":
            return View([agent], [learner])
        return View([agent], everyone.acting) if settings.critic_observations == "own" else everyone

    def observation_size_of(self, learner: int) -> int:
        return self.agents[self.learners[learner]].observation_size

    def critic_sizes(self, learner: int) -> tuple[list[int], list[int]]:
        """The true sizes of the observations, and of the actions, that a critic takes."""
        view = self.views[learner]
        observations = [self.agents[i].observation_size for i in view.observed]
        return observations, [self.heads.sizes[k] for k in view.acting]

    def critic_rows(self, learner: int) -> tuple[np.ndarray, np.ndarray]:
        """Where a critic's inputs lie in the flattened joint observation, and joint action."""
        view, (observations, actions) = self.views[learner], self.critic_sizes(learner)
        return (
            _rows(view.observed, observations, self.observation_size),
            _rows(view.acting, actions, self.action_size),
        )


def _rows(blocks: Sequence[int], sizes: Sequence[int], stride: int) -> np.ndarray:
    pairs = zip(blocks, sizes, strict=True)
    return np.concatenate([block * stride + np.arange(size) for block, size in pairs])


def _adversary_side(agents: Sequence[AgentSpec], settings: Settings) -> list[bool]:
    """Which agents get --adv-policy."""
    count = settings.num_adversaries
    if count is not None and count > len(agents):
        raise UserError(f"--num-adversaries is {count}, but there are only {len(agents)} agents.")
    side = [agent.adversary if count is None else i < count for i, agent in enumerate(agents)]
    for what in () if any(side) else ("policy", "ensemble"):
        value, default = (getattr(each, f"adv_{what}") for each in (settings, Settings))
        if value not in (default, getattr(settings, f"good_{what}")):
            raise UserError(
                f"--adv-{what} {value} would apply to nobody: there are no adversaries. "
                f"Use --good-{what}, or give --num-adversaries."
            )
    return side
