"""Writes trained actors as files that need nothing of this package."""

import contextlib
import dataclasses
import io
import re
from pathlib import Path

import numpy as np
import tensorflow as tf

from maddpg_tf.agents.resizing import with_shrinking
from maddpg_tf.agents.trained import Trained
from maddpg_tf.core.models import needs_float64
from maddpg_tf.core.records import Normaliser
from maddpg_tf.errors import warn
from maddpg_tf.runs.files import writing
from maddpg_tf.runs.folder import check_output


def export(trained: Trained, folder: Path, tflite: bool) -> list[Path]:
    names = [re.sub(r"[^\w-]", "_", agent.name)[:100] for agent in trained.config.agents]
    if len({name.lower() for name in names}) < len(names):
        names = [f"{i}_{name}" for i, name in enumerate(names)]
    saved, paths = (_in_float32(trained) if tflite else trained).saved, []
    for i, member in ((i, k) for i, count in saved.sub_policies.items() for k in range(count)):
        name = f"{names[i]}_member_{member}" if saved.sub_policies[i] > 1 else names[i]
        model, path = saved.actor(i, False, member, True), folder / name
        model = with_shrinking(model, trained.config.agents[i])
        written = [path.with_suffix(".tflite")] if tflite else [path.with_suffix(".keras"), path]
        check_output(path)
        with writing(path), contextlib.redirect_stdout(io.StringIO()):
            if tflite:  # Keras would allow operations that need TensorFlow
                only = {"supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS]}
                model.export(str(written[0]), "litert", verbose=False, target_spec=only)
            else:
                model.save(written[0])
                model.export(str(path), verbose=False)
        paths += written
    return paths


def _in_float32(trained: Trained) -> Trained:
    """TFLite has no arithmetic in float64."""
    if not (normalisers := trained.config.normalisers):
        return trained
    if any(map(needs_float64, normalisers)):
        warn(
            "Some observations are large and vary little, so TFLite's float32 loses digits of "
            "them. Check the exported actions against run.act()."
        )
    rounded = [Normaliser(*np.array(each, np.float32)) for each in normalisers]
    return dataclasses.replace(trained, config=trained.config._replace(normalisers=rounded))
