"""Ctrl-C and SIGTERM as requests, so that training stops between two rounds."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Stopped(KeyboardInterrupt):
    """Training was asked to stop, and the run is saved."""

    def __init__(self, signal_number: int) -> None:
        super().__init__("Training was stopped and saved. restore=True carries it on.")
        self.signal_number = signal_number


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """The signals that have come. A third Ctrl-C does not wait."""
    requests: list[int] = []

    def note(number: int, _frame: object) -> None:
        requests.append(number)
        if requests.count(signal.SIGINT) > 2:
            raise KeyboardInterrupt

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    handlers = {number: signal.signal(number, note) for number in numbers}
    try:
        yield requests
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
