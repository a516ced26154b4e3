"""Child processes that leave Ctrl-C to their parent, and do not outlive it."""

import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import Any

from loky.backend.process import LokyProcess

from maddpg_tf.system.stopping import handling

GRACE = 120.0  # seconds that a child has to save, once it is stopped or its parent has gone


def spawn(function: Callable[..., None], *arguments: Any) -> tuple[LokyProcess, Connection]:
    """Starts `function(connection, *arguments)`. Returns the process and the other end.

    loky does not run the user's script again, so that needs no `if __name__ == "__main__"`.
    """
    ours, theirs = Pipe()
    lifeline, held = Pipe(duplex=False)
    process = LokyProcess(target=_child, args=(lifeline, function, theirs, *arguments))
    with theirs, lifeline, handling(signal.SIG_IGN, signal.SIGINT):  # the child inherits this
        process.start()
    process.lifeline = held  # it closes when this process ends, however it ends
    return process, ours


def ask_to_stop(process: LokyProcess) -> None:
    """The child sends itself SIGTERM. On Windows, one from outside leaves no time to save."""
    process.lifeline.close()


def ending_of(process: LokyProcess) -> str:
    """How one that said nothing ended."""
    process.join()
    if (code := process.exitcode) >= 0:
        return f"ended with status {code}"
    ending = f"was killed by {signal.Signals(-code).name}"
    return f"{ending}, perhaps for memory" if -code == signal.SIGKILL else ending


def _child(lifeline: Connection, function: Callable[..., None], *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, args=(lifeline,), daemon=True).start()
    function(*arguments)


def _follow_parent(lifeline: Connection) -> None:
    wait([lifeline])
    signal.raise_signal(signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)
