"""The errors that are the user's to mend. The command line prints them without a traceback."""

import difflib
import logging
import sys
import warnings
from collections.abc import Collection, Iterable
from typing import Any

NOTES = logging.getLogger("maddpg_tf")
NOTES.setLevel(NOTES.level or logging.INFO)


class UserError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class Diverged(UserError):
    """Training met a number that is not finite."""


class RunWarning(UserWarning):
    """Something that the user should know, though the work goes on."""


def warn(message: str) -> None:
    warnings.warn(message, RunWarning, stacklevel=2)


def note(message: str) -> None:
    """What a command would print. A program that has not set up logging still shows it."""
    if NOTES.hasHandlers():
        NOTES.info(message)
    elif NOTES.isEnabledFor(logging.INFO):
        print(message, file=sys.stderr, flush=True)


def show_warnings_plainly() -> None:
    """Ours are about the user's run, so they come without a line of our source."""
    usual = warnings.formatwarning

    def formatted(message: object, category: type[Warning], *args: Any, **kwargs: Any) -> str:
        if category is RunWarning:
            return f"Warning: {message}\n"
        return usual(str(message), category, *args, **kwargs)

    warnings.formatwarning = formatted


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest one suggested."""
    known = list(known)
    text = str(name).lower()
    nearest = [each for each in known if each.endswith(f"_{text}")]
    nearest += difflib.get_close_matches(text, known, n=1)
    suggestion = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(known) or '(none)'}." if len(known) <= 12 else ""
    return UserError(f"Unknown {kind} {name!r}.{suggestion}{choices}")


def check_known(kind: str, names: Iterable[object], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def missing_extra(what: str, module: str, extra: str) -> UserError:
    return UserError(
        f"{what} needs {module}, which is not installed. In a checkout of maddpg-tf: "
        f'pip install ".[{extra}]"'
    )


def flag(setting: str) -> str:
    """A setting's name as it is typed on the command line."""
    return "--" + setting.replace("_", "-")
