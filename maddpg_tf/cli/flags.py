"""Flags through absl, with those of the settings made from their dataclass."""

import functools
import itertools
import os
import re
import shlex
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from absl import flags

from maddpg_tf.cli.flagfile import expanded
from maddpg_tf.config.fields import kind_of, literal
from maddpg_tf.config.resolving import (
    ALGORITHMS,
    FAMILIES,
    FIELDS,
    SHORTHANDS,
    resolve,
    set_by_recipes,
    settings_by_group,
)
from maddpg_tf.errors import UserError, flag, unknown
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.system import runtime


class WholeNumber(flags.IntegerParser):
    def convert(self, argument: Any) -> int:
        """Also as in 6e4."""
        if not str(argument).isdigit() and isinstance(number := literal(str(argument)), float):
            argument = int(number) if number.is_integer() else argument
        return super().convert(argument)


DEFINE: dict[type, Any] = {
    str: flags.DEFINE_string,
    int: functools.partial(flags.DEFINE, WholeNumber()),
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    list: flags.DEFINE_multi_string,
    dict: flags.DEFINE_multi_string,
}
COMMON = (
    "scenario", "env", "options", "recipe", "algorithm", "num_episodes", "seed", "save_dir",
    "restore", "load_dir", "eval_every",
)  # fmt: skip
CHOICES = {
    "algorithm": tuple(ALGORITHMS),
    "recipe": tuple(dict.fromkeys(name for family in FAMILIES for name in family.recipes)),
}


class Flags:
    """One command's flags. Their values are attributes, once `parse` has run."""

    def __init__(self, usage: str, most: int | None = None, hint: str = "") -> None:
        """The command takes at `most` so many other arguments. One more gets the `hint`."""
        self._usage, self._most, self._hint = usage, most, hint
        self.arguments: list[str] = []  # those that are not flags
        self._values = flags.FlagValues()
        self._kinds: dict[str, type] = {}
        self._groups: dict[str, list[str]] = {"": []}  # by title
        self._title = ""
        self._shown: dict[str, str] = {}  # in the place of a default that a run may not get

    def __getattr__(self, name: str) -> Any:
        return getattr(self._values, name)

    def group(self, title: str) -> None:
        """The flags that are added next stand under this title."""
        self._title = title

    def add(self, name: str, kind: type, default: Any, help: str) -> None:
        self._kinds[name] = kind
        self._groups.setdefault(self._title, []).append(name)
        DEFINE[kind](name, default, help, flag_values=self._values, module_name="maddpg-tf")
        self._values[name].help = help  # without what absl adds for a list

    def add_all_settings(self, but: Sequence[str] = ()) -> None:
        """Grouped by the class that defines them, and with the shorthands."""
        usual = resolve()
        for name in {"save_rate"}.union(*map(set_by_recipes, FAMILIES)):
            value = vars(usual).get(name)
            self._shown[name] = "by recipe" + (
                "" if value is None else f"; {usual.recipe}: {value}"
            )
        self._shown["recipe"] = "by task"
        for title, field in settings_by_group():
            kind, choices = kind_of(field), CHOICES.get(field.name, field.metadata["choices"])
            help = field.metadata["help"] + (f" One of: {', '.join(choices)}." if choices else "")
            self.group(title)
            if field.name not in but:
                self.add(field.name, kind, None if kind is dict else field.default, help)
        self.group("Shorthands")
        for name, spelled_out in SHORTHANDS.items():
            help = f"Sets both {' and '.join(map(flag, spelled_out))}."
            self.add(name, kind_of(FIELDS[spelled_out[0]]), None, help)

    def add_threads(self) -> None:
        self.add("threads", int, None, "Threads for TensorFlow's arithmetic. Unset: 1.")

    def parse(self, arguments: Sequence[str]) -> Self:
        if {"--help", "-h"} & set(arguments):
            print(self.help())
            sys.exit(0)
        words = [*map(self._spelled, expanded(arguments))]
        for word, following in itertools.pairwise(words):
            if self._kind_of(word) not in (None, bool) and self._kind_of(following.split("=")[0]):
                raise UserError(
                    f"{flag(word[2:])} needs a value, but another flag follows it. Put a value "
                    "that begins with # in quotes."
                )
        try:
            self.arguments = self._values(["maddpg-tf", *words])[1:]
        except flags.UnrecognizedFlagError as error:
            raise unknown("flag", flag(error.flagname), map(flag, self._kinds)) from None
        except flags.Error as error:
            raise UserError(self._explained(str(error))) from None
        if self._most is not None and (extra := self.arguments[self._most :]):
            raise UserError(f"Unexpected argument {extra[0]!r}. {self._hint}")
        for name, kind in self._kinds.items():
            if kind is str and self._values[name].value == "":  # the original's way to say unset
                self._values[name].unparse()
        runtime.prepare(self.threads if "threads" in self._kinds else None)
        return self

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these flags that were typed."""
        typed = {name: getattr(self, name) for name in names if self._values[name].present}
        return {k: _pairs(k, v) if self._kinds[k] is dict else v for k, v in typed.items()}

    def rows(self) -> dict[str, list[tuple[str, str, str]]]:
        """Each flag's name, default and help, by group. The common flags come first."""

        def row(name: str) -> tuple[str, str, str]:
            each = self._values[name]
            default = "" if each.default is None else str(each.default)
            return flag(name), self._shown.get(name, default), each.help

        common = [name for name in COMMON if name in self._kinds and name not in self._groups[""]]
        groups = {"": self._groups[""], "The common flags": common} | {
            title: [name for name in names if name not in common]
            for title, names in self._groups.items()
        }
        return {title: [*map(row, names)] for title, names in groups.items() if names}

    def help(self) -> str:
        lines = [self._usage.strip()]
        for title, rows in self.rows().items():
            lines.append(f"\n{title}:" if title else "")
            for name, default, help in rows:
                text = f"{name:28}{help}" + (f" [{default}]" if default else "")
                indents: Any = {"initial_indent": "  ", "subsequent_indent": " " * 30}
                lines.append(textwrap.fill(text, 100, **indents))
        closing = "Turn a switch off as in --no-NAME. --flagfile FILE reads flags from a file."
        return "\n".join([*lines, "", closing])

    def _spelled(self, argument: str) -> str:
        """A flag as absl knows it."""
        if not argument.startswith("--") or argument == "--":
            return argument
        name, equals, value = argument[2:].partition("=")
        name = name.replace("-", "_")
        if name.startswith("no_") and name[3:] in self._kinds:
            name = f"no{name[3:]}"
        if f"{name}s" in self._kinds:
            name = f"{name}s"
        return f"--{name}{equals}{value}"

    def _kind_of(self, word: str) -> type | None:
        """Of the flag that it names, as absl knows it."""
        if not word.startswith("--"):
            return None
        is_negated = self._kinds.get(word.removeprefix("--no")) is bool
        return bool if is_negated else self._kinds.get(word[2:])

    def _explained(self, message: str) -> str:
        name, _, rest = message.removeprefix("flag --").partition("=")
        if name not in self._kinds:
            return f"{message.replace('_', '-')}."
        wanted = {int: "a whole number", float: "a number"}.get(self._kinds[name], "true or false")
        return f"{flag(name)} must be {wanted}, not {rest.partition(': ')[0]!r}."


def _pairs(setting: str, pairs: Sequence[str]) -> dict[str, Any]:
    options = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name.strip():
            raise UserError(f"{flag(setting).rstrip('s')} takes NAME=VALUE, not {pair!r}.")
        name = name.strip()  # an option is a keyword argument, but a metric may have any name
        name = name.replace("-", "_") if setting.endswith(("options", "draw")) else name
        options[name] = text if setting == "draw" else literal(text)  # where 1,2 is no range
    return options


def name_and_values(text: str) -> tuple[str, list[str]]:
    """Of one --vary. A comma in brackets belongs to its value, as in r.py:rule(a=1,b=2)."""
    name, _, values = text.partition("=")
    if not (pieces := [x.strip() for x in re.split(r",(?![^()]*\))", values) if x.strip()]):
        raise UserError(f"--vary takes NAME=A,B,..., not {text!r}.")
    return name.strip(), pieces


def runs_named(arguments: Sequence[str]) -> list[Path]:
    """The runs on the command line, or else the newest."""
    if not arguments:
        newest = RunFolder.newest().path
        say(f"Using the newest run, {newest}.")
        return [newest]
    return [Path(argument).expanduser() for argument in arguments]


def say(text: str) -> None:
    """On standard error, which keeps standard output for results."""
    print(text, file=sys.stderr, flush=True)


def as_flags(settings: Mapping[str, Any]) -> list[str]:
    """The words that give these settings."""
    words = []
    for name, value in settings.items():
        if isinstance(value, bool):
            words.append(flag(name if value else f"no_{name}"))
        elif isinstance(value, dict):
            for key, each in value.items():
                text = each if isinstance(each, str) and literal(each) == each else repr(each)
                words += [flag(name.replace("options", "option")), f"{key}={text}"]
        elif value is not None:
            words += [flag(name), str(value)]
    return words


def command_line(command: str, *arguments: object) -> str:
    """A command to copy, in the form in which this one was started."""
    script, python = Path(sys.argv[0]), Path(sys.executable)
    if Path.cwd() in python.parents:
        python = python.relative_to(Path.cwd())
    if script.stem == "__main__":
        words = [str(python), "-m", "maddpg_tf", command]
    elif script.parent.absolute().name == "experiments":
        words = [str(python), str(script.with_stem(command))]
    else:
        words = ["maddpg-tf", command]
    words += [
        f"./{each}" if isinstance(each, Path) and str(each).startswith("-") else str(each)
        for each in arguments
    ]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
