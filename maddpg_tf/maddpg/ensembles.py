"""All learners' actors, each of which may be an ensemble of K sub-policies (section 4.3).

An episode's lot picks the sub-policy that plays it, and is stored with its transitions. So the
replay of sub-policy k, D(k) in eq. 10, is the part of the one replay whose lots pick k. A sample's
gradient reaches only the sub-policy that played it, and the mean over a minibatch is eq. 10.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.core.records import Arrays
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.maddpg.stacked.network import Trainee
from maddpg_tf.maddpg.teams import Layout

Weights = Sequence[Sequence[tf.Tensor]]  # per member


def picked(outputs: Sequence[Any], lot: Any, sizes: np.ndarray) -> Any:
    """Each sample's output from the member that its lot picks, in NumPy or in TensorFlow.

    Outputs are [learners, slots, batch], `lot` [learners, batch], and `sizes` each learner's K.
    """
    ops, result = np if isinstance(outputs[0], np.ndarray) else tf, outputs[0]
    for k, output in enumerate(outputs[1:], 1):
        result = ops.where((lot * sizes[:, None] >= k)[:, None], output, result)
    return result


class Ensemble:
    """Member k holds every learner's k-th sub-policy. With one member, lots are not needed."""

    def __init__(self, role: str, layout: Layout, builders: Builders, sizes: Sequence[int]) -> None:
        self.layout, self.sizes = layout, np.array(sizes, np.float32)
        self.members = [Trainee(role, layout, builders, k) for k in range(max(sizes))]

    def weights(self) -> Weights:
        return [member.weights() for member in self.members]

    def target(self) -> Weights:
        return [member.target() for member in self.members]

    def logits(self, weights: Weights, obs: tf.Tensor, lot: tf.Tensor | None = None) -> tf.Tensor:
        """Each learner's logits, from its own share of all agents' observations."""
        if len(self.layout.learners) < len(self.layout.agents):
            obs = tf.gather(obs, self.layout.learners)
        pairs = zip(self.members, weights, strict=True)
        return picked([member.stack(own, obs) for member, own in pairs], lot, self.sizes)

    def descend(self, gradients: Weights, rate: tf.Tensor, count: tf.Tensor) -> None:
        for member, own in zip(self.members, gradients, strict=True):
            member.descend(own, rate, count)

    def move_target(self) -> None:
        for member in self.members:
            member.move_target()

    def state(self) -> Arrays:
        return {name: array for member in self.members for name, array in member.state().items()}

    def load(self, arrays: Arrays) -> None:
        for member in self.members:
            member.load(arrays)
