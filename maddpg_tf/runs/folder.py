"""The run folder. docs/run-folder.md describes its files."""

import contextlib
import itertools
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from maddpg_tf.config.task import RELEASED
from maddpg_tf.core.records import Config
from maddpg_tf.errors import UserError, check_known
from maddpg_tf.runs.checkpoints import Checkpoints, is_finished
from maddpg_tf.runs.config import read_config, read_versions, write_config
from maddpg_tf.runs.exact_json import tagged, untagged
from maddpg_tf.runs.files import as_path, check_writable, discard, replacing, writing
from maddpg_tf.runs.logs import Log
from maddpg_tf.runs.original import checkpoint_prefix

ROOT = Path("runs")
PRETRAINED = "pretrained:"  # before a scenario's name, it stands for that one's folder in SHIPPED
SHIPPED = Path(__file__).resolve().parents[1] / "pretrained"
LOGS = ("rewards", "learning", "metrics", "evaluation", "evaluation_episodes")
OWN = re.compile(  # the paths within a run folder that only training writes
    rf"(config|request|tracking)\.json|curve\.png|({'|'.join(LOGS)})(\.spare)?\.csv|best|opponent"
    r"|checkpoints(/.*)?",
    re.IGNORECASE,
)


class RunFolder:
    """It holds a run from the moment that its config.json is written."""

    def __init__(self, path: Path) -> None:
        if str(path).startswith(PRETRAINED):
            name = str(path).removeprefix(PRETRAINED)
            check_known(f"scenario after {PRETRAINED}", [name], RELEASED)
            path = SHIPPED / name
        self.path = path
        self.checkpoints = Checkpoints(path / "checkpoints")
        self.logs = {name: Log(path / f"{name}.csv") for name in LOGS}
        self.curve = path / "curve.png"
        self.tracking = path / "tracking.json"
        self._config = path / "config.json"
        self._request = path / "request.json"
        self._lock = path / ".lock"

    @classmethod
    def new(cls, name: str) -> "RunFolder":
        """A folder of its own under runs/, even if other runs start in the same second."""
        stem = re.sub(r"[^\w.-]+", "_", name).strip("_.")[:80] + time.strftime("-%Y%m%d-%H%M%S")
        paths = (ROOT / (f"{stem}-{k}" if k > 1 else stem) for k in itertools.count(1))
        while True:
            with writing(path := next(paths)), contextlib.suppress(FileExistsError):
                path.mkdir()
                return cls(path)

    @classmethod
    def newest(cls) -> "RunFolder":
        configs = list(ROOT.glob("*/config.json"))
        if not configs:
            raise UserError(
                f"There is no run under {ROOT.absolute()}. Name a run's folder, or agents that "
                f"come with the package, such as {PRETRAINED}simple_tag."
            )
        return cls(max(configs, key=lambda path: path.stat().st_mtime_ns).parent)

    @property
    def holds_run(self) -> bool:
        return self._config.is_file()

    @property
    def is_shipped(self) -> bool:
        """It then holds only actors, and is never written to."""
        return self.path.parent == SHIPPED

    @property
    def original(self) -> str | None:
        """The prefix of a checkpoint of openai/maddpg at this path, unless a run is here."""
        return None if self.holds_run else checkpoint_prefix(self.path)

    @property
    def opponent(self) -> "RunFolder":
        """A copy of the run that a frozen team came from, so that this one stands alone."""
        return RunFolder(self.path / "opponent")

    @property
    def best(self) -> "RunFolder":
        """The run as it was at its best evaluation, which opens wherever a run does."""
        return RunFolder(self.path / "best")

    def at(self, checkpoint: str) -> "RunFolder":
        check_known("checkpoint", [checkpoint], ("last", "best"))
        if self.is_shipped:  # its one checkpoint also meets another run's best
            return self
        if checkpoint == "best" and not self.best.holds_run:
            raise UserError(f"{self.path} has no best checkpoint. Train with --eval-every N.")
        return self.best if checkpoint == "best" else self

    def read_config(self) -> Config:
        if not self.holds_run:
            inside = next(self.path.glob("*/config.json"), None)
            hint = f" It holds runs, such as {inside.parent}." if inside else ""
            if self.checkpoints.folder.exists():
                hint = " Its checkpoints cannot be read without that file, so put it back."
            fault = "has no config.json" if self.path.exists() else "does not exist"
            raise UserError(f"{self.path} is not a run: it {fault}.{hint}")
        return read_config(self._config, lambda: self.checkpoints.load(False).counters)

    def read_versions(self) -> dict[str, str]:
        """Of Python and of the packages, when the run was last trained."""
        return read_versions(self._config)

    def write_config(self, config: Config) -> None:
        write_config(self._config, config)
        discard(self._request)

    @contextlib.contextmanager
    def holding_request(self, given: dict[str, Any]) -> Iterator[None]:
        """The settings as given, until config.json takes over. A refusal leaves nothing."""
        new = [each for each in (self.path, *self.path.parents) if not each.exists()]
        try:
            with replacing(self._request) as file:
                file.write(json.dumps(tagged(given)).encode())
            yield
        finally:
            discard(self._request)
            with contextlib.suppress(OSError):
                for folder in new:
                    folder.rmdir()

    def read_request(self) -> dict[str, Any] | None:
        """Of a run that was killed before it began."""
        if self.holds_run or not self._request.is_file():
            return None
        try:
            return dict(json.loads(self._request.read_bytes(), object_hook=untagged))
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"Cannot read {self._request}: {error}") from None

    @property
    def finished(self) -> bool:
        return self.holds_run and is_finished(
            self.read_config().settings, self.checkpoints.load(with_replay=False).counters
        )

    def check_unused(self) -> None:
        check_output(self.path, is_folder=True)
        if self.holds_run:
            raise UserError(
                f"{self.path} already holds a run, and a run is never overwritten. Add --restore "
                "to resume it, or give another --save-dir."
            )
        paths = (self.curve, *(log.path for log in self.logs.values()))
        if there := [path.name for path in paths if path.exists()]:
            raise UserError(
                f"{self.path} holds {there[0]}, which is never overwritten, but no config.json, "
                "without which a run cannot be resumed. Put it back, or give another --save-dir."
            )

    def check_unlocked(self) -> None:
        if self._lock.exists():
            with self.lock():
                pass

    def lock(self) -> contextlib.AbstractContextManager:
        """Held until the context is left or the process ends, however it ends."""
        lock = filelock.FileLock(self._lock, blocking=False, thread_local=False)
        with writing(self._config), contextlib.suppress(filelock.Timeout):
            return lock.acquire()
        raise UserError(f"Another process is training in {self.path}.")


def check_output(path: Path, is_folder: bool = False) -> None:
    """Refuses a path that a user has named for output, if it is a run's own or is not writable."""
    for folder in (real := path.resolve()).parents:
        config = folder / "config.json"
        if OWN.fullmatch(real.relative_to(folder).as_posix()) and config.is_file():
            if b'"maddpg-tf"' in config.read_bytes():  # other programs use that name too
                raise UserError(f"{path} belongs to the run in {folder}. Choose another name.")
    check_writable(path if is_folder else path.parent)


def as_output(name: str | os.PathLike[str] | None) -> Path | None:
    if path := as_path(name):
        check_output(path)
    return path


def runs_in(path: Path) -> Iterator[RunFolder]:
    """The run at this path, or else those in its subfolders."""
    inside = sorted(config.parent for config in path.glob("*/config.json"))
    yield from map(RunFolder, [path] if RunFolder(path).holds_run or not inside else inside)
