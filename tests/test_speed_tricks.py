"""Each trick for speed gives what its plain form gives."""

import numpy as np
import pytest
import tensorflow as tf

from maddpg_tf.system.compiling import Compiled
from maddpg_tf.teams.stacked.products import sum_of_agents, times


def with_gradients(function, *inputs):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        output = function(*inputs)
        loss = tf.sin(output)
    return [output, *tape.gradient(loss, inputs)]


@pytest.mark.parametrize(
    ("quick", "plain", "shapes"),
    [
        (times, tf.matmul, [(2, 3, 4), (2, 4, 5)]),
        (times, tf.matmul, [(4, 4), (4, 5)]),
        (sum_of_agents, lambda x: tf.reduce_sum(x, 0), [(3, 4, 5)]),
    ],
)
def test_a_quick_product_has_the_plain_ones_value_and_gradients(quick, plain, shapes):
    rng = np.random.default_rng(0)
    inputs = [tf.constant(rng.normal(size=shape), tf.float32) for shape in shapes]
    for ours, right in zip(*(with_gradients(f, *inputs) for f in (quick, plain)), strict=True):
        np.testing.assert_allclose(ours, right, atol=1e-5)


def test_a_hand_written_gradient_is_compiled_only_once():
    first, second = (Compiled(lambda *inputs: with_gradients(times, *inputs)) for _ in range(2))
    for each in (first, second):
        each(*np.ones((2, 2, 2), np.float32))
    assert first.name == second.name
