"""Compiling is four fifths of a tiny run's time, so such a run compiles without optimisation.

That takes 40% of the time, and gives code that is 7 times slower.
"""

import contextlib
import os
from unittest import mock

from maddpg_tf.training.run import Training

FLAGS = "--xla_flags_reset=true --xla_backend_optimization_level={}"  # reset: read at each compile


def optimised():
    """As a user's run compiles. It is a context or a decorator."""
    return mock.patch.dict(os.environ, XLA_FLAGS=FLAGS.format(3))


def is_tiny(settings):
    steps = settings.num_steps or settings.num_episodes * (settings.max_episode_len or 25)
    return settings.num_units <= 16 or steps <= 5000


def install():
    os.environ["XLA_FLAGS"] = FLAGS.format(0)
    run = Training.run

    def run_at_its_level(self):
        with contextlib.nullcontext() if is_tiny(self.settings) else optimised():
            yield from run(self)

    Training.run = run_at_its_level
