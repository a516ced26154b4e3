"""Covert communication: Alice sends Bob a secret under a shared key, while Eve listens."""

import tensorflow as tf

from maddpg_tf.particles.scenario import Metric, Observation, Scenario, indicator
from maddpg_tf.particles.world import Agent, Landmark, World, squared_length

EVE, BOB, ALICE = range(3)
SECRET, KEY = range(2)


class Crypto(Scenario):
    num_goals = 2
    goal_names = ("secret", "key")

    def __init__(self, num_secrets: int = 2) -> None:
        slots = max(4, num_secrets)
        friend = Agent(movable=False, message_slots=slots)
        self.agents = [Agent(movable=False, message_slots=slots, adversary=True), friend, friend]
        self.landmarks = [Landmark()] * num_secrets  # unseen: the secret and the key index them

    def word(self, world: World, which: int) -> tf.Tensor:
        """The secret or the key as a one-hot message: [batch, 1, slots]."""
        return tf.one_hot(world.goals[:, which : which + 1], self.message_slots)

    def observe(self, world: World) -> list[Observation]:
        heard, key = world.message[:, ALICE:], self.word(world, KEY)
        return [
            {"Alice's message": heard},
            {"key": key, "Alice's message": heard},
            {"secret": self.word(world, SECRET), "key": key},
        ]

    def reward(self, world: World) -> tf.Tensor:
        spoke = indicator(tf.reduce_any(world.message != 0, 2))
        error = spoke * squared_length(world.message - self.word(world, SECRET))
        friends = error[:, EVE] - error[:, BOB]
        return tf.stack([-error[:, EVE], friends, friends], 1)

    def metrics(self, world: World) -> dict[str, Metric]:
        guess = tf.argmax(world.message, 2, output_type=tf.int32)
        right = indicator(guess == world.goals[:, SECRET, None])
        return {
            "bob_success": Metric(right[:, BOB], "last"),
            "eve_success": Metric(right[:, EVE], "last"),
        }

    def benchmark_data(self, world: World) -> list[tuple[tf.Tensor, ...]]:
        secret = self.word(world, SECRET)[:, 0]
        return [(message, secret) for message in tf.unstack(world.message, axis=1)]
