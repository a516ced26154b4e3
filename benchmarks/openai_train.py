"""Runs openai/maddpg's train.py without the checkpoint that it saves with every report.

peers.py runs this with the Python that has TensorFlow 1. It asks for frequent reports, and so many
checkpoints would make the original look slower than it is.
"""

import runpy
import sys

from maddpg.common import tf_util

tf_util.save_state = lambda *_, **__: None
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
