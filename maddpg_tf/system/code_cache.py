"""Keeps the code that XLA compiles on disk, so that a command's next run starts sooner."""

import contextlib
import hashlib
import importlib.metadata
import os
import platform
import re
import shutil
from pathlib import Path

import numpy as np
import platformdirs

VARIABLE = "MADDPG_TF_CACHE"  # another place for the cache, or none if it is empty
FLAG = "--tf_xla_persistent_cache_directory"
FILES = "xla_compile_cache_*"
MOST = 200_000_000  # bytes, of all machines together
LEAST_FREE = 200_000_000  # bytes. XLA fails if it cannot write


def use() -> None:
    """Before TensorFlow starts. It then holds for the whole process, so only commands call this."""
    theirs = os.environ.get("TF_XLA_FLAGS", "")
    root = os.environ.get(VARIABLE, platformdirs.user_cache_dir("maddpg-tf", appauthor=False))
    if not root or FLAG in theirs:
        return
    folder = Path(root).expanduser().absolute() / _machine()
    with contextlib.suppress(OSError):  # runs are only slower without it
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _trim(folder.parent)
        can_write = os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > LEAST_FREE
        if can_write and "'" not in str(folder):
            only_cpu = "--tf_xla_persistent_cache_device_types=CPU"
            os.environ["TF_XLA_FLAGS"] = f"{FLAG}='{folder}' {only_cpu} {theirs}"


def in_use() -> Path | None:
    """The folder that `use` chose."""
    match = re.match(f"{FLAG}='(.+?)'", os.environ.get("TF_XLA_FLAGS", ""))
    return Path(match[1]) if match else None


def empty(folder: Path) -> None:
    for path in folder.glob(FILES):
        with contextlib.suppress(OSError):
            path.unlink()


def _trim(root: Path) -> None:
    """The oldest files go first."""
    size = 0
    with contextlib.suppress(OSError):  # another process is trimming too
        for path in sorted(root.glob(f"*/{FILES}"), key=os.path.getmtime, reverse=True):
            if (size := size + path.stat().st_size) > MOST:
                path.unlink()


def _machine() -> str:
    """The code is for one kind of processor, and a cluster's nodes may share a home folder."""
    features = np.show_config("dicts")["SIMD Extensions"]
    facts = platform.node(), platform.machine(), features, importlib.metadata.version("tensorflow")
    return hashlib.sha256(str(facts).encode()).hexdigest()[:16]
