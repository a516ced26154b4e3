"""Checkpoints: NumPy archives, named by their step, that hold arrays and JSON and no code."""

import json
import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from maddpg_tf.config.settings import Settings
from maddpg_tf.core.records import Checkpoint
from maddpg_tf.errors import UserError, warn
from maddpg_tf.runs.files import discard, replacing
from maddpg_tf.runs.migrations import FORMAT, todays_checkpoint

DAMAGE = (OSError, ValueError, EOFError, KeyError, RuntimeError, zipfile.BadZipFile)
RESERVE = "reserve/"  # begins the names of earlier policies, among which a run chooses at its end
TO_RESUME = ("replay/", RESERVE)  # the large arrays that only training reads


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, checkpoint: Checkpoint, steps: int, is_last: bool = False) -> None:
        """One other is kept to fall back on: the one before, or a copy of one that `is_last`."""
        path = self.folder / f"{steps:013d}.npz"
        counters = json.dumps(checkpoint.counters | {"format": FORMAT})
        arrays = checkpoint.arrays | {"counters": np.array(counters)}
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
        if is_last:
            with path.open("rb") as saved, replacing(path.with_suffix(".copy.npz")) as file:
                shutil.copyfileobj(saved, file)
        kept = [each for each in self._paths() if each <= path][-2:]
        for other in [*self._paths(), *self.folder.glob(".*.partial")]:
            if other not in kept:
                discard(other)

    def load(self, with_replay: bool) -> Checkpoint:
        """The newest one that is whole."""
        damage: list[str] = []
        for path in reversed(self._paths()):
            try:
                with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                    wanted = [k for k in archive if with_replay or not k.startswith(TO_RESUME)]
                    arrays = {name: archive[name] for name in wanted}
                counters = json.loads(str(arrays.pop("counters")))
            except DAMAGE as error:
                damage.append(f"{path} is damaged ({type(error).__name__}).")
                continue
            if damage:
                warn(f"{' '.join(damage)} Using the one before, {path.name}.")
            return todays_checkpoint(Checkpoint(arrays, counters))
        raise UserError(" ".join([f"There is no usable checkpoint in {self.folder}.", *damage]))

    def _paths(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]" * 13 + "*.npz"))


def is_finished(settings: Settings, counters: dict[str, Any]) -> bool:
    """Whether a checkpoint is at the run's end, with nothing left to play."""
    is_at_end = "log" in counters and counters["log"][settings.unit] >= settings.length
    return is_at_end and not (counters.get("evaluation_due") or counters.get("handover_due"))
