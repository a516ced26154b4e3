"""What TensorFlow must be told before it loads."""

import os
import sys

from maddpg_tf.errors import UserError

XLA_FLAGS = {"--xla_cpu_prefer_vector_width": "512"}


def prepare(threads: int | None = None) -> None:
    """Sets defaults in the environment. What the user has set there stays."""
    if threads is not None:
        if not 1 <= threads <= 1024:
            raise UserError(f"--threads must be between 1 and 1,024, not {threads}.")
        os.environ["TF_NUM_INTRAOP_THREADS"] = str(threads)
    if "tensorflow" in sys.modules:
        return
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    theirs = os.environ.get("XLA_FLAGS", "")
    ours = [f"{name}={value}" for name, value in XLA_FLAGS.items() if name not in theirs]
    os.environ["XLA_FLAGS"] = " ".join([*ours, theirs]).strip()
