"""A copy of a Python environment in a process of its own, which has no TensorFlow."""

import contextlib
import signal
from collections.abc import Callable, Generator, Iterator
from typing import Any, cast

import cloudpickle
import numpy as np

from maddpg_tf.envs.child import Child
from maddpg_tf.envs.loading.opening import open_env
from maddpg_tf.envs.python import Outcome, PythonEnv
from maddpg_tf.errors import UserError
from maddpg_tf.system import stopping
from maddpg_tf.system.processes import ending_of

PROCESS_BYTES = 80_000_000  # about, before the environment's own
MIRRORED = ("obs", "present", "in_game", "age", "state", "state_size")
PATIENCE = 5.0  # seconds that a copy has to close, or to answer once training is asked to stop


class RemoteEnv:
    """What a `PythonBatch` needs of a `PythonEnv`."""

    obs: np.ndarray
    present: list[bool]
    in_game: list[bool]
    age: int
    state: np.ndarray
    state_size: int

    def __init__(self, task: bytes) -> None:
        """`task` is the arguments of `open_env`, pickled."""
        self._child = Child("A copy of the environment", _answers, task)

    def begin(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """Starts a call. What it returns waits for the result."""
        self._child.ask((method, arguments))
        return self._result

    def follow_state(self) -> None:
        self.begin("follow_state")()

    def close(self) -> None:
        self._child.close(PATIENCE)

    def _result(self) -> Any:
        child = self._child
        try:
            while not child.connection.poll(0.5):
                if stopping.requested() and not child.connection.poll(PATIENCE):
                    child.close(0)
                    raise UserError("A copy of the environment hung, and was ended.")
            result, mirrored = child.answer()
        except (EOFError, OSError):
            raise UserError(
                f"The process of a copy of the environment {ending_of(child.process)}. "
                "--no-env-processes plays all copies in this process."
            ) from None
        vars(self).update(zip(MIRRORED, mirrored, strict=True))
        return result


def _answers(requests: Iterator[tuple[str, tuple]], task: bytes) -> Generator:
    signal.signal(signal.SIGTERM, lambda *_: None)  # the parent saves, and then closes this copy
    with contextlib.closing(cast(PythonEnv, open_env(*cloudpickle.loads(task)))) as env:
        for method, arguments in requests:
            result = getattr(env, method)(*arguments)
            if isinstance(result, Outcome):
                result = result._replace(info=None)  # it may hold anything
            yield result, [getattr(env, name) for name in MIRRORED]
