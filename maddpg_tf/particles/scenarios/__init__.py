"""The nine scenarios of openai/multiagent-particle-envs, quirks included."""

from maddpg_tf.particles.scenario import Scenario
from maddpg_tf.particles.scenarios.simple import Simple
from maddpg_tf.particles.scenarios.simple_adversary import Deception
from maddpg_tf.particles.scenarios.simple_crypto import Crypto
from maddpg_tf.particles.scenarios.simple_push import KeepAway
from maddpg_tf.particles.scenarios.simple_reference import Reference
from maddpg_tf.particles.scenarios.simple_speaker_listener import SpeakerListener
from maddpg_tf.particles.scenarios.simple_spread import Spread
from maddpg_tf.particles.scenarios.simple_tag import Tag
from maddpg_tf.particles.scenarios.simple_world_comm import WorldComm

SCENARIOS: dict[str, type[Scenario]] = {
    "simple": Simple,
    "simple_adversary": Deception,
    "simple_crypto": Crypto,
    "simple_push": KeepAway,
    "simple_reference": Reference,
    "simple_speaker_listener": SpeakerListener,
    "simple_spread": Spread,
    "simple_tag": Tag,
    "simple_world_comm": WorldComm,
}
