"""The nine scenarios of openai/multiagent-particle-envs, quirks included.

The three that begin with `ensemble` were removed from it before its release (commit e4d8133).
"""

from maddpg_tf.particles.scenario import Scenario
from maddpg_tf.particles.scenarios.ensemble_adversary import EnsembleAdversary
from maddpg_tf.particles.scenarios.ensemble_push import EnsemblePush
from maddpg_tf.particles.scenarios.ensemble_tag import EnsembleTag
from maddpg_tf.particles.scenarios.simple import Simple
from maddpg_tf.particles.scenarios.simple_adversary import Deception
from maddpg_tf.particles.scenarios.simple_crypto import Crypto
from maddpg_tf.particles.scenarios.simple_push import KeepAway
from maddpg_tf.particles.scenarios.simple_reference import Reference
from maddpg_tf.particles.scenarios.simple_speaker_listener import SpeakerListener
from maddpg_tf.particles.scenarios.simple_spread import Navigation
from maddpg_tf.particles.scenarios.simple_tag import Tag
from maddpg_tf.particles.scenarios.simple_world_comm import WorldComm

SCENARIOS: dict[str, type[Scenario]] = {
    "simple": Simple,
    "simple_adversary": Deception,
    "simple_crypto": Crypto,
    "simple_push": KeepAway,
    "simple_reference": Reference,
    "simple_speaker_listener": SpeakerListener,
    "simple_spread": Navigation,
    "simple_tag": Tag,
    "simple_world_comm": WorldComm,
    "ensemble_adversary": EnsembleAdversary,
    "ensemble_push": EnsemblePush,
    "ensemble_tag": EnsembleTag,
}
