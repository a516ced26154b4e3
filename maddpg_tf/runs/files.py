"""Writing so that a file is either whole or as it was, and finding out early if one cannot."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from maddpg_tf.errors import UserError


def as_path(path: str | os.PathLike[str] | None) -> Path | None:
    return Path(path).expanduser() if path else None


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Makes the file's folder, and names the file if the system refuses."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete and on the disk."""
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            discard(partial)


def discard(path: Path) -> None:
    """Windows keeps a file that another program has open, and tidying must not end a run."""
    with contextlib.suppress(OSError):
        path.unlink()


def check_writable(folder: Path) -> None:
    """Leaves nothing behind. The folder need not exist yet."""
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
        # Not `tempfile`, which on Windows tries name after name in a folder that refuses them all.
        (trial := nearest / f".{uuid.uuid4().hex}").touch(exist_ok=False)
        discard(trial)
    except OSError as error:
        raise UserError(f"Cannot write in {folder}: {error.strerror}.") from None
