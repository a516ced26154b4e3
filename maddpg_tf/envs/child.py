"""A process that plays a copy of an environment, and answers its parent's requests."""

import contextlib
import traceback
from collections.abc import Callable, Generator, Iterator
from multiprocessing.connection import Connection
from typing import Any

import psutil
from threadpoolctl import threadpool_limits

from maddpg_tf.errors import UserError
from maddpg_tf.system.processes import spawn


class Child:
    def __init__(self, name: str, answers: Callable[..., Generator], *arguments: Any) -> None:
        """It runs `answers(requests, *arguments)`. The requests end when `connection` closes."""
        self.process, self.connection = spawn(_serve, name, answers, *arguments)

    def ask(self, request: Any = None) -> None:
        _send(self.connection, request)  # if it has ended, its last answer says why

    def answer(self) -> Any:
        """Raises what the child raised, or EOFError or OSError if it has died."""
        if isinstance(answer := self.connection.recv(), Exception):
            raise answer
        return answer

    def close(self, patience: float) -> None:
        """It is killed if it has not ended after so many seconds."""
        self.connection.close()
        self.process.join(patience)
        if self.process.is_alive():
            psutil.Process(self.process.pid).kill()
        self.process.join()


def _serve(
    connection: Connection, name: str, answers: Callable[..., Generator], *arguments: Any
) -> None:
    threadpool_limits(1)
    try:
        with contextlib.closing(answers(_requests(connection), *arguments)) as each:
            for answer in each:
                _send(connection, answer)
    except UserError as error:
        _send(connection, error)
    except Exception:
        _send(connection, RuntimeError(f"{name} failed in its process:\n{traceback.format_exc()}"))


def _requests(connection: Connection) -> Iterator[Any]:
    with contextlib.suppress(EOFError, OSError):
        while True:
            yield connection.recv()


def _send(connection: Connection, message: object) -> None:
    with contextlib.suppress(OSError):
        connection.send(message)
