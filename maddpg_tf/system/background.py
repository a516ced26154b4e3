"""Work that may go on in a second thread, while Python does something else."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from maddpg_tf.system.resources import has_spare_core


class Background:
    """One call at a time, which should be compiled code, since that needs no turn with Python.

    Whoever touches what the call reads or writes must `wait` first. The result is then the same
    without a spare core, where the call is simply made at once.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "maddpg-tf") if has_spare_core() else None
        self._running: Future | None = None
        self._result: Any = None

    def start(self, function: Callable[..., Any], *arguments: Any) -> None:
        """The first call compiles, which it may not do beside the user's code."""
        if self.wait() is None or self._thread is None:
            self._result = function(*arguments)
            return
        begun = threading.Event()

        def call() -> Any:
            begun.set()
            return function(*arguments)

        self._running = self._thread.submit(call)
        begun.wait()  # or else the thread would wait for its turn, which takes 5 ms

    def wait(self) -> Any:
        """What the latest call returned, or None before the first."""
        if running := self._running:
            self._running, self._result = None, running.result()
        return self._result
