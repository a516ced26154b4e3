"""What PPO has beside its actors and critics."""

import numpy as np
import tensorflow as tf

from maddpg_tf.core.records import Arrays
from maddpg_tf.teams.stacked.adam import Adam
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.teams import View

FIRST_LOG_DEVIATION = -0.5


class ValueLayout(Layout):
    def view(self, learner: int) -> View:
        """V sees what Q would, but no actions."""
        return super().view(learner)._replace(acting=[])


class OfEachLearner:
    """Variables whose first axis is the learners. A checkpoint has each agent's share by name."""

    def __init__(self, layout: Layout, **variables: tf.Variable) -> None:
        self._names = {name: [f"agent_{i}/{name}/0" for i in layout.learners] for name in variables}
        self._variables = variables

    def state(self) -> Arrays:
        return {
            key: array
            for name, variable in self._variables.items()
            for key, array in zip(self._names[name], variable.numpy(), strict=True)
        }

    def load(self, arrays: Arrays) -> None:
        for name, variable in self._variables.items():
            values = variable.numpy()
            for key, own in zip(self._names[name], values, strict=True):
                saved = arrays.get(key, own)[: len(own)]  # among other learners it is padded anew
                own[: len(saved)] = saved
            variable.assign(values)


class Deviations(OfEachLearner):
    """log σ of each Gaussian. It is learned, and does not depend on the observation."""

    def __init__(self, layout: Layout) -> None:
        self.adam = adam = Adam(tf.Variable(FIRST_LOG_DEVIATION * layout.heads.tanh_slots))
        super().__init__(
            layout,
            actor_log_deviation=adam.weights,
            deviation_adam_mean=adam.mean,
            deviation_adam_variance=adam.variance,
        )

    def current(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.adam.weights)

    def state(self) -> Arrays:
        return super().state() | {"deviation_adam_steps": self.adam.steps.numpy()}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self.adam.steps.assign(arrays.get("deviation_adam_steps", 0))


class ReturnNormaliser(OfEachLearner):
    """V learns returns that are standardised by all returns so far (Yu et al., section 5.1)."""

    def __init__(self, layout: Layout) -> None:
        self.sums = tf.Variable(np.zeros((len(layout.learners), 3)))  # 1, R, R²
        super().__init__(layout, critic_return_sums=self.sums)

    def add(self, returns: tf.Tensor, present: tf.Tensor) -> None:
        returns, present = tf.cast(returns, tf.float64), tf.cast(present, tf.float64)
        terms = tf.stack([present, present * returns, present * tf.square(returns)], 1)
        self.sums.assign_add(tf.reduce_sum(terms, 2))

    def __call__(self, returns: tf.Tensor) -> tf.Tensor:
        mean, deviation = self._moments()
        return (returns - mean) / deviation

    def scaled(self, difference: tf.Tensor) -> tf.Tensor:
        return difference / self._moments()[1]

    def undo(self, value: tf.Tensor) -> tf.Tensor:
        mean, deviation = self._moments()
        return mean + deviation * value

    def _moments(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Before the first returns the deviation is tiny, so that V is 0 in any reward's units."""
        count, total, squares = tf.unstack(self.sums[..., None], axis=1)
        mean, mean_square = total / tf.maximum(count, 1), squares / tf.maximum(count, 1)
        variance = tf.maximum(mean_square - tf.square(mean), 1e-8 * mean_square + 1e-70)
        return tf.cast(mean, tf.float32), tf.cast(tf.sqrt(variance), tf.float32)
