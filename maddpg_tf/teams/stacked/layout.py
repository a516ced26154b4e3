"""Where each agent's numbers lie in the padded tensors."""

import math
from collections.abc import Sequence

import numpy as np

from maddpg_tf.teams.teams import S, Teams


class Layout(Teams[S]):
    """Every agent's observation, and every learner's action, is padded to the longest."""

    @property
    def observation_size(self) -> int:
        return max(agent.observation_size for agent in self.agents)

    @property
    def observed(self) -> int:
        """The first axis of the observations. After the agents comes the state, cut into rows."""
        return len(self.agents) + math.ceil(self.state_size / self.observation_size)

    @property
    def action_size(self) -> int:
        return self.heads.size

    @property
    def weight_sets(self) -> list[int]:
        """For each learner, its place on the weights' leading axis."""
        return [self.owners.index(owner) for owner in self.owner_of]

    def critic_rows(self, learner: int) -> tuple[np.ndarray, np.ndarray]:
        """Where a critic's inputs lie in the flattened joint observation, and joint action."""
        view, (observations, actions) = self.view(learner), self.critic_sizes(learner)
        blocks = [*view.observed, len(self.agents)] if view.state else view.observed
        return (
            _rows(blocks, observations, self.observation_size),
            _rows(view.acting, actions, self.action_size),
        )


def _rows(blocks: Sequence[int], sizes: Sequence[int], stride: int) -> np.ndarray:
    pairs = zip(blocks, sizes, strict=True)
    return np.array([block * stride + k for block, size in pairs for k in range(size)], int)
