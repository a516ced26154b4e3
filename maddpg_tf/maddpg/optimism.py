"""--optimism: an agent judges each of its choices by the best that the others might do with it.

An exploring partner makes a good joint choice look bad, where that lies beside a penalty or pays
only if both make it. A central critic can tell the two apart (after Christianos et al. 2023, arXiv
2209.14344). This is sound only where all agents have one reward, and it fades over the run.
"""

from collections.abc import Callable

import tensorflow as tf

from maddpg_tf.maddpg.critics import Critics
from maddpg_tf.teams.stacked.forms import Joint
from maddpg_tf.teams.transitions import Transition


def hoped_gain(
    critics: Critics, batch: Transition, first: tf.Tensor, others: Callable[[int], tf.Tensor]
) -> tf.Tensor | None:
    """What each alternative gains from the best of several draws of the others' choices."""
    weights, slots, count = (
        critics.current().weights,
        critics.choice_slots,
        critics.settings.optimism,
    )
    sees_others = any(len(critics.layout.view(k).acting) > 1 for k in critics.layout.owners)
    if slots is None or count == 1 or not sees_others:
        return None

    def gain() -> tf.Tensor:
        draws = [first, *(tf.where(slots > 0, others(k), first) for k in range(1, count))]
        outputs = [critics.outputs(weights, batch.obs, Joint(everyone)) for everyone in draws]
        values = tf.stack([base[:, None] + added for base, added in outputs])
        return slots * (tf.reduce_max(values, 0) - values[0])

    is_shared = tf.reduce_all(batch.reward == batch.reward[:1])
    return tf.cond(is_shared, gain, lambda: tf.zeros_like(first))
