"""What the rest of the package takes from this family. See `core.protocols.Family`."""

from maddpg_tf.maddpg.loop import Loop
from maddpg_tf.maddpg.saved import SavedAgents

__all__ = ["Loop", "SavedAgents"]
