"""The actor and the critic as Keras models. Training derives its faster form from these."""

import copy
import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np

from maddpg_tf.config.settings import Settings
from maddpg_tf.core.models import seeded
from maddpg_tf.core.records import Architectures
from maddpg_tf.errors import UserError
from maddpg_tf.maddpg.teams import Layout

# (observation size, action size) -> a model from an observation to logits
ActorBuilder = Callable[[int, int], keras.Model]
# (observation sizes, action sizes) -> a model from [observations, actions] to Q
CriticBuilder = Callable[[Sequence[int], Sequence[int]], keras.Model]

ROLES = ("actor", "critic", "target_actor", "target_critic")
INFERRED_ROLES = ("inferred_actor", "target_inferred_actor")  # section 4.2


def build_actor(observation_size: int, action_size: int, settings: Settings) -> keras.Model:
    """Two hidden layers, then logits. The action heads add the noise and the tanh or softmax."""
    obs = keras.Input((observation_size,), name="observation")
    hidden = _hidden(_hidden(obs, settings), settings)
    return keras.Model(obs, _output(hidden, action_size, settings), name="actor")


def build_critic(
    observation_sizes: Sequence[int], action_sizes: Sequence[int], settings: Settings
) -> keras.Model:
    """Q(x, a_1, ..., a_N) of Lowe et al., section 4.1, with two hidden layers."""
    obs = keras.Input((sum(observation_sizes),), name="observations")
    actions = keras.Input((sum(action_sizes),), name="actions")
    if settings.critic_join == "first":
        hidden = _hidden(_hidden(keras.layers.Concatenate()([obs, actions]), settings), settings)
    else:
        hidden = _hidden(keras.layers.Concatenate()([_hidden(obs, settings), actions]), settings)
    return keras.Model([obs, actions], _output(hidden, 1, settings), name="critic")


def _hidden(x: keras.KerasTensor, settings: Settings) -> keras.KerasTensor:
    x = keras.layers.Dense(settings.num_units)(x)
    if settings.layer_norm:
        x = keras.layers.LayerNormalization(epsilon=1e-12)(x)  # TensorFlow 1's; Keras has 1e-3
    return keras.layers.ReLU()(x)


def _output(x: keras.KerasTensor, size: int, settings: Settings) -> keras.KerasTensor:
    limit = settings.output_init
    initializer = keras.initializers.RandomUniform(-limit, limit) if limit else "glorot_uniform"
    return keras.layers.Dense(size, kernel_initializer=initializer)(x)


class Builders(NamedTuple):
    """The user's own builders, where they gave any."""

    actor: ActorBuilder | None = None
    critic: CriticBuilder | None = None

    def is_custom(self, role: str) -> bool:
        return getattr(self, role.rpartition("_")[2]) is not None

    def architectures(self, layout: Layout, settings: Settings) -> Architectures | None:
        """What a run stores, so that models of Keras's own layers load without their builders."""
        found: Architectures = {}
        for role in filter(self.is_custom, ROLES[:2]):
            for k in layout.owners:
                model = self.build(role, k, layout, settings)
                try:
                    config = json.loads(model.to_json())
                except (TypeError, ValueError, NotImplementedError):
                    config = None
                found.setdefault(role, {})[str(_sizes(role, k, layout))] = config
        return found or None

    def or_saved(self, architectures: Architectures | None) -> "Builders":
        saved = {
            role: functools.partial(_rebuilt, role, by_sizes)
            for role, by_sizes in (architectures or {}).items()
        }
        return Builders(self.actor or saved.get("actor"), self.critic or saved.get("critic"))

    def build(
        self, role: str, learner: int, layout: Layout, settings: Settings, member: int = 0
    ) -> keras.Model:
        """One learner's network, with weights that depend on the seed alone."""
        key = [settings.seed, (*ROLES, *INFERRED_ROLES).index(role), learner]
        with seeded([*key, member] if member else key):
            sizes = _sizes(role, learner, layout)
            if role.endswith("actor"):
                size, outputs = sizes
                if self.actor is None:
                    return build_actor(size, outputs, settings)
                return _checked("actor", self.actor(size, outputs), [size], outputs)
            if self.critic is None:
                return build_critic(sizes[0], sizes[1], settings)
            return _checked("critic", self.critic(*sizes), [sum(each) for each in sizes], 1)


def _sizes(role: str, learner: int, layout: Layout) -> tuple[Any, Any]:
    """The arguments of a builder."""
    if role.endswith("actor"):
        return layout.observation_size_of(learner), layout.heads.sizes[learner]
    return layout.critic_sizes(learner)


def _rebuilt(role: str, by_sizes: dict[str, Any], *sizes: Any) -> keras.Model:
    """Keras's safe mode refuses a configuration that holds code."""
    try:
        config = copy.deepcopy(by_sizes[str(sizes)])  # Keras empties the one that it is given
        model = keras.saving.deserialize_keras_object(config, safe_mode=True)
        if not isinstance(model, keras.Model):
            raise TypeError
    except (KeyError, TypeError, ValueError):
        raise UserError(
            f"This run's {role} has code of your own in it, which a run never stores. Give its "
            f"builder again, in Python: maddpg_tf.load(path, {role}=...), or the same to train()."
        ) from None
    return model


def owner_name(agent: int, member: int) -> str:
    """How the names of an agent's arrays begin in a checkpoint. Members are an ensemble's."""
    return f"agent_{agent}/member_{member}" if member else f"agent_{agent}"


def _checked(role: str, model: keras.Model, inputs: list[int], outputs: int) -> keras.Model:
    if not isinstance(model, keras.Model):
        raise UserError(f"The {role} builder must return a keras.Model, not {model!r}.")
    trial = [np.zeros((3, size), np.float32) for size in inputs]
    shape = tuple(model(trial if len(trial) > 1 else trial[0]).shape)
    if shape != (3, outputs):
        raise UserError(f"For a batch of 3 the {role} must return {(3, outputs)}, not {shape}.")
    return model
