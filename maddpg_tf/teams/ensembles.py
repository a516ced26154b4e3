"""All learners' actors, each of which may be an ensemble of K sub-policies (section 4.3).

Each episode draws a number in [0, 1) that picks its sub-policy, and its transitions store that
number. So the replay of sub-policy k, D(k) in eq. 10, is the part of the one replay that picks k.
A sample's gradient reaches only the sub-policy that played it, and a minibatch's mean is eq. 10.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.core.records import Arrays, Builders
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.stacked.network import Function, Network, NetworkWithTarget

Weights = Sequence[Sequence[tf.Tensor]]  # per member


def picked(outputs: Sequence[Any], sub_policy: Any, sizes: np.ndarray) -> Any:
    """Each sample's output from the sub-policy that played it, in NumPy or in TensorFlow.

    Outputs are [learners, slots, batch], `sub_policy` [learners, batch], and `sizes` each one's K.
    """
    ops, result = np if isinstance(outputs[0], np.ndarray) else tf, outputs[0]
    for k, output in enumerate(outputs[1:], 1):
        result = ops.where((sub_policy * sizes[:, None] >= k)[:, None], output, result)
    return result


class Actors:
    """Member k holds every learner's k-th sub-policy. Without ensembles there is one member."""

    kind: type[Network] = Network

    def __init__(self, role: str, layout: Layout, builders: Builders, sizes: Sequence[int]) -> None:
        self.layout, self.sizes = layout, np.array(sizes, np.float32)
        self.members: Sequence[Network] = [
            self.kind(role, layout, builders, k) for k in range(max(sizes))
        ]

    def current(self) -> Function:
        weights = [member.current().weights for member in self.members]
        return Function(self._logits, weights, self._regularisation)

    def _logits(self, weights: Weights, obs: tf.Tensor, sub_policy: Any = None) -> tf.Tensor:
        obs, pairs = self._own(obs), zip(self.members, weights, strict=True)
        logits = picked([member.form(own, obs) for member, own in pairs], sub_policy, self.sizes)
        return self.layout.heads.masked(logits, obs)

    def _regularisation(self, weights: Weights, obs: tf.Tensor) -> tf.Tensor | float:
        pairs = zip(self.members, weights, strict=True)
        return sum(member.form.regularisation(own, self._own(obs)) for member, own in pairs)

    def _own(self, obs: tf.Tensor) -> tf.Tensor:
        """The learners' share of all agents' observations."""
        learners = self.layout.learners
        return obs if len(learners) == obs.shape[0] else tf.gather(obs, learners)

    def descend(self, gradients: Weights, rate: tf.Tensor) -> None:
        for member, own in zip(self.members, gradients, strict=True):
            member.descend(own, rate)

    def state(self) -> Arrays:
        return {name: array for member in self.members for name, array in member.state().items()}

    def load(self, arrays: Arrays) -> None:
        for member in self.members:
            member.load(arrays)


class ActorsWithTargets(Actors):
    kind = NetworkWithTarget
    members: Sequence[NetworkWithTarget]

    def target(self) -> Function:
        weights = [member.target().weights for member in self.members]
        return Function(self._logits, weights, self._regularisation)

    def move_target(self) -> None:
        for member in self.members:
            member.move_target()
