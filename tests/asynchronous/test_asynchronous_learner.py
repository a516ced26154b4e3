"""The asynchronous methods' arithmetic, against the same done by hand."""

import math

import gymnasium
import keras
import numpy as np
import pytest
import tensorflow as tf
from test_environment_shapes import Gym

from maddpg_tf.acting.distributions import standard_noise
from maddpg_tf.asynchronous import losses
from maddpg_tf.asynchronous.heads import LEAST_VARIANCE, Policy
from maddpg_tf.asynchronous.learner import rmsprop
from maddpg_tf.asynchronous.loop import Loop
from maddpg_tf.asynchronous.memory import zeros
from maddpg_tf.asynchronous.networks import build_network
from maddpg_tf.asynchronous.replica import Replica, flattened, unrolled
from maddpg_tf.asynchronous.worker import Worker
from maddpg_tf.config.fitting import Traits
from maddpg_tf.config.resolving import resolve
from maddpg_tf.core.agents import AgentSpec, Part
from maddpg_tf.core.members import Image
from maddpg_tf.core.protocols import Setup
from maddpg_tf.core.records import Builders, Config
from maddpg_tf.envs.loading.opening import open_env
from maddpg_tf.envs.probing.trial import random_play
from maddpg_tf.training.fitting import fitted

TWO_CHOICES = AgentSpec("a", 3, (Part("choice", 2, (0,)),))
BOX = AgentSpec("a", 3, (Part("box", 1, (0.0,), (90.0,)),))
PIXELS = AgentSpec(
    "a", 4 * 84 * 84, (Part("choice", 6, (0,)),), members=(Image((4, 84, 84), 255.0),)
)


def policy_of(agent, algorithm="a3c"):
    return Policy(agent, resolve(algorithm=algorithm))


def column(*values):
    return tf.constant(values, tf.float32)[:, None]


def rollout(discount=(0.5, 0.5, 0.5), present=(1, 1, 1)):
    """Three steps with rewards 1, 2 and 4, in which action 0 is taken, and then action 1."""
    action, present = tf.one_hot([0, 0, 0, 1], 2)[..., None], column(*present)
    return losses.Rollout(None, action, column(1, 2, 4), column(*discount), present, present, None)


TARGET_Q = tf.constant([[0.0, 0], [10, 20], [30, 40], [80, 60]])[..., None]


@pytest.mark.parametrize(
    ("algorithm", "steps", "expected"),
    [
        ("one_step_q", {}, [1 + 20 / 2, 2 + 40 / 2, 4 + 80 / 2]),
        ("one_step_sarsa", {}, [1 + 10 / 2, 2 + 30 / 2, 4 + 60 / 2]),
        ("n_step_q", {}, [1 + 2 / 2 + 4 / 4 + 80 / 8, 2 + 4 / 2 + 80 / 4, 4 + 80 / 2]),
        ("one_step_q", {"discount": (0.5, 0.5, 0)}, [11, 22, 4]),
        ("n_step_q", {"discount": (0.5, 0, 0.5), "present": (1, 1, 0)}, [1 + 2 / 2, 2]),
        ("n_step_q", {"present": (1, 1, 0)}, [1 + 2 / 2 + 40 / 4, 2 + 40 / 2]),  # a time limit
    ],
)
def test_the_value_methods_targets(algorithm, steps, expected):
    target = losses.q_target(algorithm, rollout(**steps), TARGET_Q)
    assert target[: len(expected), 0].numpy().tolist() == expected


def test_a_value_methods_gradient_reaches_only_the_q_of_the_action_taken():
    q, target_q = tf.Variable(tf.ones([4, 2, 1])), tf.Variable(TARGET_Q)
    with tf.GradientTape() as tape:
        loss = losses.q_terms("one_step_q", rollout(), q, target_q).loss
    to_q, to_target = tape.gradient(loss, [q, target_q])
    assert to_q[..., 0].numpy().tolist() == [
        [2 * (1 - 11), 0],
        [2 * (1 - 22), 0],
        [2 * (1 - 44), 0],
        [0, 0],
    ]
    assert to_target is None


def test_a3cs_gradients():
    logits, value = tf.Variable(tf.zeros([4, 2, 1])), tf.Variable(column(3, 4, 4, 8))
    with tf.GradientTape() as tape:
        policy = policy_of(TWO_CHOICES)(tf.convert_to_tensor(logits), None)
        terms = losses.actor_critic_terms(rollout(), policy, value, 0.1)
    to_logits, to_value = tape.gradient(terms.loss, [logits, value])
    advantage = np.array([1 + 2 / 2 + 4 / 4 + 8 / 8 - 3, 2 + 4 / 2 + 8 / 4 - 4, 4 + 8 / 2 - 4])
    # Nothing comes to V from the policy's term, nor to the V that closes the return.
    np.testing.assert_allclose(to_value[:, 0], [*(-2 * advantage), 0])
    np.testing.assert_allclose(to_logits[:, 0, 0], [*(-advantage * (1 - 0.5)), 0], atol=1e-6)
    expected = advantage**2 + advantage * math.log(2) - 0.1 * math.log(2)
    np.testing.assert_allclose(terms.loss[:, 0], expected, rtol=1e-6)


def samples(policy, outputs, obs=None):
    noise = standard_noise(
        policy.heads, np.random.default_rng(0).random((2, 1, policy.heads.size, 20_000), "f")
    )
    return policy(np.float32(outputs)[None, :, None], obs, 0.2).sample(*noise)[0]


def test_the_gaussians_second_output_is_its_variance():
    policy, outputs = policy_of(BOX), [0.5, math.log(math.exp(4 - LEAST_VARIANCE) - 1)]
    draws = samples(policy, outputs)
    assert [draws.mean(), draws.std()] == pytest.approx([0.5, 2], abs=0.04)
    gaussian = policy(tf.constant(outputs)[None, :, None], None)
    density = gaussian.log_prob(tf.constant([[[2.5]]])).numpy()
    assert density == pytest.approx(-0.5 - math.log(2 * math.sqrt(2 * math.pi)))
    assert gaussian.entropy().numpy() == pytest.approx(math.log(8 * math.pi * math.e) / 2)
    assert policy.heads.to_environment(np.array([[[-3, 0, 1]]])).ravel().tolist() == [0, 45, 90]


@pytest.mark.parametrize(("algorithm", "best"), [("a3c", 0.75), ("n_step_q", 0.9)])
def test_choices_are_sampled_among_the_legal_ones_and_targets_see_only_those(algorithm, best):
    policy = policy_of(AgentSpec("a", 4, (Part("choice", 3, (0,)),), mask=1), algorithm)
    outputs, obs = np.log([99.0, 1.0, 3.0]), np.float32([7, 0, 1, 1])[None, :, None]
    assert samples(policy, outputs, obs).mean(1) == pytest.approx([0, 1 - best, best], abs=0.01)
    assert policy(outputs[None, :, None], obs).logits.max() == pytest.approx(math.log(3))


def test_rmsprop_has_its_epsilon_inside_the_root():
    weights, mean_square = np.array([1.0], "f"), np.array([2.0], "f")
    rmsprop(weights, mean_square, np.array([10.0], "f"), rate=0.5, epsilon=1.02)
    assert mean_square == pytest.approx(0.99 * 2 + 0.01 * 100)
    assert weights == pytest.approx(1 - 0.5 * 10 / math.sqrt(2.98 + 1.02))


def test_the_papers_networks():
    def shapes(agent, **given):
        traits = Traits(True, agent.image.side if agent.image else 0, agent is BOX)
        settings = resolve(traits, algorithm="a3c", **given)
        weights = build_network((agent,), 0, settings).trainable_weights
        return sorted(tuple(w.shape) for w in weights if len(w.shape) > 1)

    assert shapes(PIXELS) == [(4, 4, 16, 32), (8, 8, 4, 16), (256, 1), (256, 6), (2592, 256)]
    assert shapes(PIXELS, lstm=True).count((256, 4 * 256)) == 2
    assert shapes(BOX) == [(3, 200), (3, 200), (200, 1), (200, 2)]


@pytest.mark.parametrize("given", [{}, {"activation": "relu"}, {"lstm": True, "lstm_cells": 4}])
def test_acting_step_by_step_equals_the_keras_model_and_what_learning_sees(given):
    model = build_network((TWO_CHOICES,), 0, resolve(algorithm="a3c", num_units=5, **given))
    rng = np.random.default_rng(0)
    weights = [rng.normal(size=w.shape).astype("f") for w in model.trainable_weights]
    flat, obs = zeros(len(flattened(weights))), rng.normal(size=(3, 2, 3)).astype("f")
    replica = Replica(model, flat, envs=2)
    flat[:] = flattened(weights)  # after the replica was made, as another worker would
    for variable, weight in zip(model.trainable_weights, weights, strict=True):
        variable.assign(weight)
    memory = tf.constant(carried := replica.memory.copy())
    learned = unrolled(model, tf.constant(flat), tf.constant(obs), memory)
    for t in range(3):
        expected, memory = model([tf.constant(obs[t]), memory])
        np.testing.assert_allclose(learned[t], expected, atol=1e-5)
        outputs, carried = replica(obs[t], carried)
        np.testing.assert_allclose(outputs[:, :2], expected[:, :2], atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 84, 84), (60, 80, 3), (7, 7, 20)])
def test_acting_on_pictures_equals_the_keras_model(shape):
    agent = PIXELS._replace(observation_size=int(np.prod(shape)), members=(Image(shape, 255.0),))
    model = build_network((agent,), 0, resolve(algorithm="a3c", recipe="pixels", num_units=5))
    obs = np.random.default_rng(0).integers(256, size=(2, agent.observation_size)).astype("f")
    flat = zeros(len(weights := flattened(model.get_weights())))
    flat[:] = weights
    expected = model([obs, obs[:, :0]])[0].numpy()[:, :6]
    assert np.abs(expected).max() > 1e-3
    replica = Replica(model, flat, envs=2)
    assert replica._layers, "NumPy was not trusted"
    np.testing.assert_allclose(replica(obs, None)[0], expected, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["a3c", "maddpg"])
def test_standardised_pictures_reach_the_first_weights_with_a_deviation_of_one(algorithm):
    given = {"algorithm": algorithm, "env": "Noise", "standardize_observations": True}
    pictures = gymnasium.spaces.Box(0, 255, (7, 7, 3), np.uint8, seed=0)
    noise = Gym(pictures, gymnasium.spaces.Discrete(2))
    env = open_env(resolve(**given), noise)
    config = fitted(env, given, noise)
    seen = config.normalisers[0]([pictures.sample().ravel() for _ in range(100)])
    if algorithm == "a3c":
        layers = build_network(env.agents, 0, config.settings).layers
        first = next(layer for layer in layers if layer.weights)
        seen = keras.Model(layers[0].output, first.input)(seen)
    assert np.mean(seen) == pytest.approx(0, abs=0.1) and np.std(seen) == pytest.approx(1, abs=0.1)


class Recorder(gymnasium.Env):
    """It shows the count of its steps. Its episodes are cut after 7, or end there."""

    action_space, observation_space = gymnasium.spaces.Discrete(9), gymnasium.spaces.Box(0, 9, (1,))

    def __init__(self, ends=False):
        self.ends, self.taken = ends, []

    def reset(self, seed=None):
        self.age = 0
        return np.zeros(1), {}

    def step(self, action):
        self.age += 1
        self.taken.append(action)
        over = self.age == 7
        return np.array([self.age]), 1.0, over and self.ends, over and not self.ends, {}


def workers(env, count=1, **given):
    settings = resolve(env="recorder", workers=count, rollout_steps=5, num_units=4, **given)
    opened = open_env(settings, env)
    config = Config(settings, opened.agents, seen=random_play(opened).seen)
    shared = Loop(Setup(config, opened, env, Builders())).shared
    return [Worker(k, open_env(settings, env), config, shared, 0) for k in range(count)]


@pytest.mark.parametrize("ends", [False, True])
def test_sarsa_takes_the_action_that_it_learned_from_and_a_time_limit_is_no_ending(ends):
    [worker] = workers(env := Recorder(ends), algorithm="one_step_sarsa")
    steps, env.taken = worker.learners[0].rollout, []
    worker.play()
    planned = steps.action.argmax(1).ravel().tolist()
    worker.play()
    assert planned == env.taken[:6]
    assert steps.obs.ravel()[:3].tolist() == [5, 6, 7] and steps.present.ravel().tolist() == [
        1,
        1,
        0,
        0,
        0,
    ]
    assert steps.discount.ravel()[:2].tolist() == [1, not ends]


def test_workers_share_the_weights_rmsprop_the_count_and_the_target():
    first, second = workers(Recorder, 2, algorithm="n_step_q", target_every=14, epsilon_steps=28)
    theirs = second.learners[0]
    start = theirs.weights.copy()
    next(first.run())
    assert (theirs.weights != start).any() and theirs.mean_square.max() > 1e-9
    assert (theirs.target == start).all()
    next(second.run())
    assert (first.learners[0].target == theirs.weights).all()
    assert second.epsilon == pytest.approx((1 + second.final_epsilon) / 2)
    assert second.final_epsilon in (0.1, 0.01, 0.5)
