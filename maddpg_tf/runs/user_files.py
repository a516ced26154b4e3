"""The user's files that a run's settings name: where they are now, and whether they changed.

For each such setting, `Config.files` has the `digests` of the file's versions that the run has
trained with, and its path `relative` to the run folder.
"""

import contextlib
import hashlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maddpg_tf.config.names import REFERENCE
from maddpg_tf.config.resolving import FILES
from maddpg_tf.config.settings import Settings
from maddpg_tf.errors import warn

Files = dict[str, dict[str, Any]]
IMPORT = re.compile(r"^\s*(?:from +([\w.]+) +)?import +(.+)", re.MULTILINE)


def without_folder(value: Any) -> Any:
    """What stays of `folder/file.py:name` when a project moves."""
    match = isinstance(value, str) and REFERENCE.fullmatch(value)
    return Path(match[1]).name + (match[2] or "") if match else value


def recorded(settings: Settings, before: Files) -> Files:
    """With today's versions added. Warns of each that is not the one which the run last had."""
    files = {}
    for name in FILES:
        if not (path := _file_of(getattr(settings, name, None))):
            continue
        digests, digest = before.get(name, {}).get("digests", []), _digest(path)
        if digests and digest != digests[-1]:
            warn(f"{path}, or a file that it imports, has been edited since the run was trained.")
        files[name] = {"digests": digests if [digest] == digests[-1:] else [*digests, digest]}
    return files


def edited(settings: Settings, before: Files) -> list[Path]:
    """The files that are not as the run last had them."""
    paths = {name: _file_of(getattr(settings, name, None)) for name in before}
    return [x for name, x in paths.items() if x and _digest(x) != before[name]["digests"][-1]]


def with_relative_paths(files: Files, settings: Settings, folder: Path) -> Files:
    files = {name: {"digests": known["digests"]} for name, known in files.items()}
    for name, known in files.items():
        if match := REFERENCE.fullmatch(getattr(settings, name)):
            with contextlib.suppress(ValueError):  # it is on another drive
                known["relative"] = Path(os.path.relpath(match[1], folder)).as_posix()
    return files


def relocated(settings: Mapping[str, Any], files: Files, folder: Path) -> dict[str, Any]:
    """Saved settings, naming the files of the project that the run folder is in now."""
    found = dict(settings)
    for name in FILES:
        if match := REFERENCE.fullmatch(str(settings.get(name))):
            path = _found(match[1], files.get(name, {}), Path(os.path.abspath(folder)))
            found[name] = path + (match[2] or "")
    return found


def _found(saved: str, known: dict[str, Any], folder: Path) -> str:
    """At its relative path, or where it was, or else under the nearest folder above the run."""
    if "relative" in known and os.path.isfile(path := os.path.normpath(folder / known["relative"])):
        return path
    parts = re.split(r"[/\\]", saved)
    places = (above.joinpath(*parts[k:]) for above in folder.parents for k in range(1, len(parts)))
    if not (near := next(filter(os.path.isfile, places), None)):
        return saved
    if not os.path.isfile(saved):
        return str(near) if not known or _digest(near) in known["digests"] else saved
    if _digest(near) != _digest(Path(saved)):
        warn(f"A run plays {saved}, and not {near}. If you mean that one, name it with its flag.")
    return saved


def _file_of(reference: str | None) -> Path | None:
    """Of file.py:name, or of module:name unless that is installed. Nothing is imported."""
    if match := REFERENCE.fullmatch(reference or ""):
        return Path(match[1]) if os.path.isfile(match[1]) else None
    if not (module := (reference or "").partition("(")[0].rpartition(":")[0]):
        return None
    stems = (os.path.join(folder, *module.split(".")) for folder in (os.getcwd(), *sys.path))
    places = (place for x in stems for place in (os.path.join(x, "__init__.py"), f"{x}.py"))
    imported = getattr(sys.modules.get(module), "__file__", None)
    path = Path(imported or next(filter(os.path.isfile, places), ""))
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return path if os.path.isfile(path) and not is_installed else None


def _digest(path: Path) -> str:
    """Of a file, and of those in and below its folder that it imports. Line ends do not count."""
    paths, digest = [path], hashlib.sha256()
    for each in paths:  # which grow as imports are found
        digest.update((text := each.read_text("latin1")).encode())
        for package, names in IMPORT.findall(text):
            for module in (package, *(f"{package}.{x}" for x in re.findall(r"[\w.]+", names))):
                beside = each.parent / (module.strip(".").replace(".", "/") + ".py")
                if os.path.isfile(beside) and beside not in paths:
                    paths.append(beside)
    return digest.hexdigest()[:12]
