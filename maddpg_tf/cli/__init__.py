"""The `maddpg-tf` command. Only this package prints, exits or asks where things are."""

import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from maddpg_tf import __version__
from maddpg_tf.cli.flags import say
from maddpg_tf.errors import UserError, unknown
from maddpg_tf.system import code_cache

COMMANDS = {
    "train": "train agents on a scenario or on your own environment",
    "check": "show what is understood of an environment, before training on it",
    "plot": "draw learning curves",
    "evaluate": "measure returns and metrics, or play runs against each other",
    "render": "write a GIF of a run's agents",
    "record": "write episodes step by step, as a table or as arrays",
    "trace": "draw one episode's observations, actions or metrics, step by step",
    "export": "write the actors as files that need only TensorFlow",
    "sweep": "train several seeds of several settings, here or on a Ray cluster",
    "tune": "search for better settings, and confirm them on fresh seeds",
    "compare": "put runs in a table or a figure, beside baselines and published values",
    "appendix": "list the settings that applied in runs, and write BibTeX for their methods",
    "reproduce": "run the paper's tables and figures, and report on its claims",
}


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    command, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    os.environ["KERAS_BACKEND"] = "tensorflow"  # whatever the user has set for other programs
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack ± or a path's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _dispatch(command, rest)
    except UserError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        say("Stopped.")
        sys.exit(130)
    except BrokenPipeError:  # whatever read the output has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    sys.exit(0)


def _dispatch(command: str, arguments: list[str]) -> None:
    if command in ("--help", "-h", "help"):
        lines = [f"  {name:11}{summary}" for name, summary in COMMANDS.items()]
        print("Usage: maddpg-tf COMMAND [--help]", "", *lines, sep="\n")
    elif command == "--version":
        print(__version__)
    elif command in COMMANDS:
        if command in ("train", "sweep", "tune", "reproduce"):
            code_cache.use()
        module = importlib.import_module(f"maddpg_tf.cli.{command}")
        module.main(module.define().parse(arguments))
    else:
        raise unknown("command", command, COMMANDS)
