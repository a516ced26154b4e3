"""A twist on MADDPG: the critics learn with a Huber loss, and the actors avoid large actions.

maddpg-tf train --scenario simple_spread --critic-loss examples/twist.py:huber
"""

import tensorflow as tf


def huber(q, y, log):
    error = tf.abs(q - y)
    log("td_error", error)  # a new column of learning.csv for each agent
    return tf.where(error < 1, error**2, 2 * error - 1)


def frugal(q, penalty, own_action, log):
    effort = tf.reduce_sum(own_action**2, axis=1)
    log("effort", effort)
    return -q + penalty + 0.1 * effort
