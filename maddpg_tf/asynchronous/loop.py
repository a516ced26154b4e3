"""The process that starts the workers, holds what they share, and counts what they report."""

import contextlib
from collections.abc import Generator, Iterator, Sequence
from multiprocessing.connection import wait
from typing import Any, cast

import cloudpickle
import numpy as np

from maddpg_tf.asynchronous.memory import Shared
from maddpg_tf.asynchronous.networks import build_network
from maddpg_tf.asynchronous.replica import flattened, split
from maddpg_tf.asynchronous.worker import Report, work
from maddpg_tf.config.asynchronous import ONE_COPY, AsynchronousSettings
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.models import weights_in
from maddpg_tf.core.protocols import Setup
from maddpg_tf.core.records import Arrays, Checkpoint, Config, Progress
from maddpg_tf.envs.child import Child
from maddpg_tf.envs.loading.opening import for_another_process, is_instance
from maddpg_tf.errors import Diverged, UserError
from maddpg_tf.system.processes import ending_of
from maddpg_tf.system.resources import check_memory, free_memory

VECTORS = ("network", "target_network", "network_mean_square")  # as in `Shared.vectors`
WORKER_BYTES = 500_000_000  # mostly TensorFlow itself
PATIENCE = 0.2  # seconds without a report, after which the caller may stop the run


class Loop:
    whole_after_error = True  # no worker applies a gradient that is not finite

    def __init__(self, setup: Setup) -> None:
        self.config, env = setup.config, setup.env
        settings = cast(AsynchronousSettings, self.config.settings)
        if setup.builders.of_maddpg:
            raise UserError(
                "actor= and critic= are for MADDPG. The asynchronous methods build their own."
            )
        if settings.workers > (most := max(1, free_memory() // WORKER_BYTES)):
            raise UserError(
                f"A worker takes {WORKER_BYTES / 1e9} GB, so the limit here is --workers {most}."
            )
        if settings.num_envs > 1 and env.is_python:  # a scenario file, which settings cannot tell
            raise UserError(ONE_COPY)
        _check_size(env.agents, settings)
        self.settings, self.agents = settings, env.agents
        self._task = _pickled(self.config, setup.source)
        self.models = [build_network(env.agents, i, settings) for i in range(len(env.agents))]
        first = [flattened([w.numpy() for w in model.trainable_weights]) for model in self.models]
        self.shared = Shared([len(each) for each in first], settings.workers)
        for i, values in enumerate(first):
            weights, target, _ = self.shared.vectors(i)
            weights[:] = target[:] = values
        self.log = EpisodeLog(env.agents, settings.workers * settings.num_envs, settings)
        self.updates = 0

    def summary(self) -> list[str]:
        count, settings = len(self.agents), self.settings
        who = f"{count} independent learners" if count > 1 else "One learner"
        size = sum(model.count_params() for model in self.models)
        return [f"{who}, {settings.algorithm}, {size:,} weights. Workers: {settings.workers}."]

    def not_restored(self) -> list[str]:
        return ["The workers' episodes and random numbers cannot be restored, so they begin anew."]

    def doubts(self) -> list[str]:
        return []

    def run(self) -> Generator[Progress, None, None]:
        log = self.log
        self.shared.counts()[0] = log.steps, log.episodes
        with self._workers() as workers:
            for index, reports in _messages(workers):
                rows = []
                for played, updates, sums in reports:
                    self.updates += updates
                    for name, total in sums.items():
                        log.note(f"learning/{name}", total, updates)
                    rows += log.add(played, index * self.settings.num_envs)
                yield log.progress(self.updates, rows)

    @contextlib.contextmanager
    def _workers(self) -> Iterator[list[Child]]:
        workers = []
        try:
            for k in range(self.settings.workers):
                workers.append(
                    Child(f"Worker {k}", work, k, self._task, self.shared, self.log.steps)
                )
            yield workers
        finally:
            for worker in workers:
                worker.connection.close()
            for worker in workers:
                worker.close(1 / len(workers))  # one that is starting, or is stuck, does not see it

    def weights(self) -> Arrays:
        """Named as in `agent_0/target_network/2`. The workers go on while they are copied."""
        return {
            f"agent_{i}/{name}/{k}": array
            for i, model in enumerate(self.models)
            for name, vector in zip(VECTORS, self.shared.vectors(i), strict=True)
            for k, array in enumerate(split(vector.copy(), model))
        }

    def state(self, finished: bool) -> Checkpoint:
        arrays = self.weights()
        for name, array in arrays.items():
            if not np.isfinite(array).all():
                raise Diverged(f"A weight in {name} is not finite after step {self.log.steps:,}.")
        return Checkpoint(arrays, {"log": self.log.state(), "updates": self.updates})

    def load_weights(self, arrays: Arrays) -> None:
        for i in range(len(self.agents)):
            for name, vector in zip(VECTORS, self.shared.vectors(i), strict=True):
                if saved := weights_in(arrays, f"agent_{i}/{name}"):
                    vector[:] = flattened(saved)

    def load(self, checkpoint: Checkpoint) -> None:
        self.load_weights(checkpoint.arrays)
        self.updates = checkpoint.counters["updates"]
        self.log.load(checkpoint.counters["log"])
        self.log.abandon_episodes()


def _check_size(agents: Sequence[AgentSpec], settings: AsynchronousSettings) -> None:
    """Counts the dense layers of a policy and a value, about six copies of them in each process."""
    units, depth = settings.num_units, settings.hidden_layers
    inputs = [0 if agent.image else agent.observation_size for agent in agents]
    weights = sum(2 * (size + (depth - 1) * units) * units for size in inputs)
    needed = 4 * weights * 6 * (settings.workers + 1)
    check_memory(needed, "The networks", "Give fewer --num-units or --workers.")


def _messages(workers: list[Child]) -> Iterator[tuple[int, list[Report]]]:
    """Each worker's reports as they come, until all have finished.

    None is asked again until all have answered once, so that all take part in a short run too.
    """
    running: dict[Any, int] = {worker.connection: k for k, worker in enumerate(workers)}
    starting, to_ask = set(running), list[Child]()
    for worker in workers:
        worker.ask()
    while running:
        while to_ask and not starting:
            to_ask.pop(0).ask()
        ready: list[Any] = wait(list(running), PATIENCE)
        starting.difference_update(ready)
        for connection in ready:
            worker = workers[index := running[connection]]
            try:
                reports = worker.answer()
            except (EOFError, OSError):
                raise RuntimeError(f"Worker {index} {ending_of(worker.process)}.") from None
            if reports is None:
                del running[connection]
            else:
                to_ask.append(worker)
                yield index, reports
        if not ready:
            yield 0, []


def _pickled(config: Config, source: Any) -> bytes:
    sent = for_another_process(config.settings, source)
    try:
        return cloudpickle.dumps((config, sent))
    except Exception as error:  # whatever the user's object raises
        remedy = " Give env a class or function that makes one." if is_instance(source) else ""
        raise UserError(
            f"The environment cannot be sent to the workers: {error}.{remedy}"
        ) from None
