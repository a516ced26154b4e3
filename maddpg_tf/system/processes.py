"""Child processes that leave Ctrl-C to their parent, and do not outlive it."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import types
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

GRACE = 20.0  # seconds that a child has to save, once its parent has gone


def spawn(function: Callable[..., None], *arguments: Any) -> tuple[BaseProcess, Connection]:
    """Starts `function(connection, *arguments)`. Returns the process and the other end."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_child, args=(function, theirs, *arguments))
    # A child runs its parent's script again, unless there seems to be none. So a user's script
    # needs no `if __name__ == "__main__"`. It also starts out ignoring what its parent ignores.
    in_main = threading.current_thread() is threading.main_thread()
    main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if in_main else None
    try:
        process.start()
    finally:
        sys.modules["__main__"] = main
        if in_main:
            signal.signal(signal.SIGINT, handler)
    theirs.close()
    return process, ours


def ending_of(process: BaseProcess) -> str:
    """How one that said nothing ended."""
    process.join()
    code = process.exitcode or 0
    if code >= 0:
        return f"ended with status {code}"
    return f"was killed by {signal.Signals(-code).name}" + ", perhaps for memory" * (code == -9)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _child(function: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    function(*arguments)


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)
