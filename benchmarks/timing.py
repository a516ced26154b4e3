"""Times programs in alternating rounds on the same cores, and stores what was measured.

Each program starts once. It is then paused whenever it reports progress, and the next one takes
its turn, so that a slow spell of the machine falls on all of them. This needs Linux.
"""

import argparse
import contextlib
import csv
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import psutil

HERE = Path(__file__).absolute().parent
ROOT = HERE.parent
CORES = sorted(os.sched_getaffinity(0))
ENVIRONMENT = {
    "PYTHONUNBUFFERED": "1",
    "OMP_NUM_THREADS": "1",
    "SUPPRESS_MA_PROMPT": "1",
    "XLA_FLAGS": "",  # importing maddpg_tf sets some on which TensorFlow 1 aborts
}


class Program:
    """A command that prints its count of episodes or steps. It is timed from `warm_up` of them.

    A turn lasts for so many `reports`. If there are several, the first is not timed: maddpg-tf
    saves by the clock, so after a long pause it begins with a checkpoint.
    """

    def __init__(
        self,
        command: Sequence[object],
        warm_up: int,
        unit: str = "episode",
        cores: int = 1,
        reports: int = 1,
        imports: Sequence[Path] = (ROOT,),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.variables = os.environ | ENVIRONMENT | dict(variables or {})
        self.command, self.imports = [*map(str, command)], os.pathsep.join(map(str, imports))
        self.warm_up, self.unit, self.cores, self.reports = warm_up, unit, cores, reports
        self.count, self.line, self.process = 0, "", None

    def __enter__(self) -> "Program":
        self.folder = Path(tempfile.mkdtemp())
        return self

    def __exit__(self, *_: object) -> None:
        if self.process:
            self._signal_all(signal.SIGKILL)
            self.process.wait()
            self.process.stdout.close()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self.process = psutil.Popen(
            self.command,
            cwd=self.folder,
            env=self.variables | {"PYTHONPATH": self.imports},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def pin(self) -> None:
        for process in (self.process, *self.process.children(recursive=True)):
            for thread in process.threads():
                os.sched_setaffinity(thread.id, CORES[: self.cores])

    def next_report(self) -> None:
        said = []
        for line in self.process.stdout:
            if found := re.search(rf"{self.unit}s?:? (\d[\d,]*)", line):
                self.count, self.line = int(found[1].replace(",", "")), line
                return
            said.append(line)
        sys.exit(f"{' '.join(self.command)} ended early:\n{''.join(said[-20:])}")

    @property
    def latest_return(self) -> float:
        """In maddpg-tf's last report."""
        return float(re.search(r"return_total (\S+)", self.line)[1].replace(",", ""))

    def get_ready(self) -> None:
        self.start()
        while self.count < self.warm_up:
            self.next_report()
        self._signal_all(signal.SIGSTOP)
        self.pin()

    def take_turn(self) -> dict[str, float]:
        self._signal_all(signal.SIGCONT)
        if self.reports > 1:
            self.next_report()
        before, began = self.count, time.perf_counter()
        for _ in range(max(1, self.reports - 1)):
            self.next_report()
        seconds = time.perf_counter() - began
        self._signal_all(signal.SIGSTOP)
        return {
            "count": self.count - before,
            "seconds": round(seconds, 4),
            "megabytes": self.process.memory_info().rss // 10**6,
        }

    def _signal_all(self, number: int) -> None:
        """To the program and its workers."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)


def train(*flags: object) -> list[object]:
    return [sys.executable, "-m", "maddpg_tf", "train", *flags]


@contextlib.contextmanager
def ready(programs: Collection[Program]) -> Iterator[None]:
    """Takes the programs past their warm-up, side by side, and ends them afterwards."""
    with ThreadPoolExecutor(len(CORES)) as pool, contextlib.ExitStack() as stack:
        list(pool.map(Program.get_ready, [stack.enter_context(each) for each in programs]))
        yield


def turns(programs: Mapping[Any, Program], rounds: int) -> Iterator[tuple[Any, dict[str, float]]]:
    """Each turn's program and measurement. Every second round goes backwards."""
    order = list(programs)
    for number in range(1, rounds + 1):
        for key in order:
            yield key, {"round": number} | programs[key].take_turn()
        order.reverse()


def parser(usage: str | None, rounds: int) -> argparse.ArgumentParser:
    """The flags that the scripts share. It also lets `kill` end the programs, as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    flags = argparse.ArgumentParser(usage=usage)
    flags.add_argument("--rounds", type=int, default=rounds, choices=range(1, 31), metavar="1-30")
    flags.add_argument("--output", type=Path, default=ROOT / "results" / "performance")
    return flags


def store(path: Path, rows: Sequence[dict[str, object]]) -> None:
    """Replaces the file, as only timings that were taken together can be compared."""
    name = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    processor = name[1] if name else platform.machine()
    rows = [row | {"processor": row.get("processor", processor)} for row in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    print(f"Wrote {path}. `python docs/tables.py` makes the manual's tables from it.")
