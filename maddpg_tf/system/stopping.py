"""Ctrl-C and SIGTERM as requests, so that training stops between two rounds."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class Stopped(KeyboardInterrupt):
    """Training was asked to stop, and the run is saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Training was stopped and saved. restore=True carries it on.")
        self.signal_number = signal_number


@contextlib.contextmanager
def handling(handler: Any, *numbers: int) -> Iterator[None]:
    """Python lets only the main thread handle signals, so in any other this does nothing."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """The signals that have come. A third Ctrl-C does not wait."""
    requests: list[int] = []

    def note(number: int, _frame: object) -> None:
        requests.append(number)
        if requests.count(signal.SIGINT) > 2:
            raise KeyboardInterrupt

    with handling(note, signal.SIGINT, signal.SIGTERM):
        yield requests
