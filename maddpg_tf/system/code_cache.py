"""Keeps the code that XLA compiles on disk, so that a command's next run starts sooner."""

import contextlib
import hashlib
import importlib.metadata
import os
import platform
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import platformdirs

from maddpg_tf.errors import UserError

VARIABLE = "MADDPG_TF_CACHE"  # another place for the cache, or none if it is empty
FLAG = "--tf_xla_persistent_cache_directory"
KEPT = 200  # files, each of about a megabyte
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
        for path in sorted(folder.glob("xla_compile_cache_*"), key=os.path.getmtime)[:-KEPT]:
            path.unlink()
        can_write = os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > LEAST_FREE
        if can_write and "'" not in str(folder):
            only_cpu = "--tf_xla_persistent_cache_device_types=CPU"
            os.environ["TF_XLA_FLAGS"] = f"{FLAG}='{folder}' {only_cpu} {theirs}"


@contextlib.contextmanager
def explaining_failure(kind: type[Exception]) -> Iterator[None]:
    """XLA does not carry on past a file of the cache that it cannot read or write."""
    try:
        yield
    except kind as error:
        if "xla_compile_cache_" not in str(error):
            raise
        [folder] = [x for x in shlex.split(os.environ["TF_XLA_FLAGS"]) if x.startswith(FLAG)]
        raise UserError(
            f"The cache of compiled code in {folder.partition('=')[2]} cannot be used. Delete that "
            f"folder, or set the environment variable {VARIABLE} to another one."
        ) from None


def _machine() -> str:
    """The code is for one kind of processor, and a cluster's nodes may share a home folder."""
    features = np.show_config("dicts")["SIMD Extensions"]
    facts = platform.node(), platform.machine(), features, importlib.metadata.version("tensorflow")
    return hashlib.sha256(str(facts).encode()).hexdigest()[:16]
