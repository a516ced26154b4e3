"""--optimism: an agent judges each of its choices by the best that the others might do with it.

An exploring partner makes a good joint choice look bad, where that lies beside a penalty or pays
only if both make it. A central critic can tell the two apart (after Christianos et al. 2023, arXiv
2209.14344). This is sound only where all agents have one reward, and it fades over the run.
"""

import tensorflow as tf

from maddpg_tf.maddpg.critics import Critics
from maddpg_tf.teams.stacked.forms import Joint


def is_hopeful(critics: Critics) -> bool:
    layout = critics.layout
    sees_others = any(len(layout.view(k).acting) > 1 for k in layout.owners)
    applies = critics.choice_slots is not None and sees_others and layout.team_mates.all()
    return bool(applies and critics.settings.optimism > 1)


def hoped_gain(
    critics: Critics, obs: tf.Tensor, draws: list[tf.Tensor], is_shared: tf.Tensor
) -> tf.Tensor:
    """What each alternative gains from the best of several draws of all choices, over the first."""
    weights, slots = critics.current().weights, critics.choice_slots

    def values(actions: tf.Tensor) -> tf.Tensor:
        first, added = critics.outputs(weights, obs, Joint(actions))
        return first[:, None] + added

    usual = values(draws[0])  # outside the branch, XLA merges it with the actor loss's own pass

    def gain() -> tf.Tensor:
        rest = [values(tf.where(slots > 0, each, draws[0])) for each in draws[1:]]
        return slots * (tf.reduce_max([usual, *rest], 0) - usual)

    return tf.stop_gradient(tf.cond(is_shared, gain, lambda: tf.zeros_like(draws[0])))
