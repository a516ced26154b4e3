"""The replay of joint transitions, as tensors, so that it compiles with the update."""

import math
from typing import NamedTuple

import tensorflow as tf

from maddpg_tf.core.records import Arrays
from maddpg_tf.maddpg.teams import Layout

DRAWS = 4  # per sample; one that hits a transition, not a closing row, counts


class Transition(NamedTuple):
    obs: tf.Tensor  # [agents, features, batch]
    action: tf.Tensor  # [learners, slots, batch]
    reward: tf.Tensor  # [learners, batch]
    discount: tf.Tensor  # [learners, batch]: 0 where the agent's episode really ended, else 1
    present: tf.Tensor  # [learners, batch]: 0 where the agent took no part
    next_obs: tf.Tensor  # as seen before any reset
    lot: tf.Tensor | None = None  # [learners, batch]: which sub-policy played, if there are several


class Shape(NamedTuple):
    """The size of a replay, known before any memory is taken."""

    lanes: int
    length: int
    fields: tuple[tuple[int, ...], ...]  # of a Transition, without next_obs and the batch axis

    @classmethod
    def of(cls, layout: Layout, size: int, lanes: int, episode_length: int) -> "Shape":
        count = len(layout.learners)
        obs, action = (len(layout.agents), layout.observation_size), (count, layout.action_size)
        length = math.ceil(size / lanes * (1 + 1 / episode_length)) + 1
        return cls(lanes, length, (obs, action, *[(count,)] * (3 + layout.has_ensembles)))

    @property
    def widths(self) -> list[int]:
        return [math.prod(field) for field in self.fields]

    @property
    def bytes(self) -> int:
        return 4 * self.lanes * self.length * sum(self.widths)


class Replay:
    """One ring of rows per episode played side by side, holding each observation once.

    A transition's next observation is in the next row. So the newest transition of a ring, and
    each episode's last, is followed by a closing row: an observation at which nobody is present.
    """

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self.rows = tf.Variable(tf.zeros([shape.length * shape.lanes, sum(shape.widths)]))
        self.written = tf.Variable(tf.zeros([shape.lanes], tf.int64))  # rows, per lane

    def state(self) -> Arrays:
        written = self.written.numpy()
        used = (written.max() + 1) * self.shape.lanes
        return {"replay/rows": self.rows[:used].numpy(), "replay/written": written}

    def load(self, arrays: Arrays) -> None:
        rows = arrays["replay/rows"]
        self.rows.assign(tf.pad(rows, [[0, self.rows.shape[0] - len(rows)], [0, 0]]))
        self.written.assign(arrays["replay/written"])

    def close_episodes(self) -> None:
        """Keeps the closing rows of the episodes under way, because these will not go on."""
        self.written.assign_add(tf.cast(self.written > 0, tf.int64))

    def add(self, steps: Transition, ended: tf.Tensor) -> None:
        """Stores consecutive steps. Fields have a leading time axis; `ended` is [time, lanes]."""
        time, lanes = ended.shape
        taken = 1 + tf.cast(ended, tf.int64)
        place = self.written + tf.cumsum(taken, exclusive=True)
        stored = (*steps[:5], steps.lot)[: len(self.shape.fields)]
        fields = tf.concat([tf.reshape(field, [time, -1, lanes]) for field in stored], 1)
        closing = tf.reshape(steps.next_obs, [time, -1, lanes])
        closing = tf.pad(closing, [[0, 0], [0, fields.shape[1] - closing.shape[1]], [0, 0]])
        # Within an episode, the next transition then takes the closing row's place.
        for offset, values in ((1, closing), (0, fields)):
            index = (place + offset) % self.shape.length * lanes + tf.range(lanes, dtype=tf.int64)
            self.rows.scatter_nd_update(index[..., None], tf.transpose(values, [0, 2, 1]))
        self.written.assign_add(tf.reduce_sum(taken, 0))

    def sample(self, bits: tf.Tensor) -> Transition:
        """A uniform minibatch, from random non-negative int32s [DRAWS, batch].

        Where all of a sample's draws hit closing rows (with 25-step episodes, 2 in a million),
        nobody is present in it and it has no weight.
        """
        lanes, length, fields = self.shape
        filled = tf.cast(tf.minimum(tf.reduce_max(self.written), length), tf.int32) * lanes
        draws = bits % filled
        presence = sum(self.shape.widths[:4]) + tf.range(fields[4][0])
        cells = tf.stack(tf.meshgrid(tf.reshape(draws, [-1]), presence, indexing="ij"), -1)
        present = tf.gather_nd(self.rows.value(), cells)
        hits = tf.reshape(tf.reduce_max(present, 1), draws.shape) > 0
        index = draws[0]
        for draw in range(1, DRAWS):
            index = tf.where(hits[draw], draws[draw], index)
        return self._transitions(index)

    def latest(self, count: int) -> Transition:
        """About so many of the newest rows. Nobody is present in those that are no transition."""
        lanes, length, _ = self.shape
        back = tf.range(1, min(math.ceil(count / lanes), length - 1) + 1, dtype=tf.int64)
        index = (self.written - back[:, None]) % length * lanes + tf.range(lanes, dtype=tf.int64)
        return self._transitions(tf.reshape(index, [-1]))

    def _transitions(self, index: tf.Tensor) -> Transition:
        lanes, length, fields = self.shape
        rows = tf.transpose(tf.gather(self.rows, index))
        following = tf.gather(self.rows, (index + lanes) % (length * lanes))
        next_obs = tf.transpose(following[:, : self.shape.widths[0]])
        flat = [*tf.split(rows, self.shape.widths), next_obs]
        shapes = [*fields, fields[0]]
        *stored, next_obs = (tf.reshape(x, [*s, -1]) for x, s in zip(flat, shapes, strict=True))
        stored.insert(Transition._fields.index("next_obs"), next_obs)
        return Transition(*stored)
