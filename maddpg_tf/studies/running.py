"""Trains jobs on this machine or on a cluster, and passes on their warnings."""

import contextlib
from collections.abc import Collection, Generator
from pathlib import Path

from maddpg_tf.errors import warn
from maddpg_tf.studies.cluster import run_on_ray
from maddpg_tf.studies.sweep import Ended, Job, Warned, run_here


def run_jobs(
    waiting: list[Job], root: Path, where: int | str, heard: Collection[str] | None = None
) -> Generator[Ended, None, None]:
    """`where` is a number of cores here, or the address of a Ray cluster.

    The caller may add to `waiting` whenever a job has ended. Each warning is given once, and with
    `heard`, only those of the jobs that it names. Closing this stops the runs under way.
    """
    if not waiting:
        return
    if isinstance(where, str):
        events = run_on_ray(waiting, root, where)
    else:
        events = run_here(waiting, root, where)
    said = set()
    with contextlib.closing(events):
        for event in events:
            if not isinstance(event, Warned):
                yield event
            elif event.text not in said and (heard is None or event.job.name in heard):
                said.add(event.text)
                warn(f"{event.job.name}: {event.text}")
