"""Imports the user's code as it would be if it were run from its own folder."""

import contextlib
import importlib
import importlib.util
import os
import site
import sys
import sysconfig
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from maddpg_tf.envs.loading import suites, zoo
from maddpg_tf.errors import UserError, missing_extra, unknown

SUPPLIED = Path(__file__).parent / "supplied"  # holds our stand-in for `multiagent`
INSTALLED = (
    str(Path(__file__).parents[2]), sysconfig.get_path("stdlib"), *site.getsitepackages(),
    site.getusersitepackages(),
)  # fmt: skip


def factory(reference: str) -> Callable[..., Any]:
    """What --env names: file.py:callable, module:callable, or an id in a registry."""
    source, _, name = reference.rpartition(":")
    if reference.endswith(".py"):
        raise UserError(f"Say what in the file makes the environment: --env {reference}:NAME.")
    _extend_path()
    if not source or not name.replace(".", "_").isidentifier():
        if source:  # it registers the id
            _module(source)
        return lambda **options: suites.make(name, options)
    found: Any = _module(source)
    for part in name.split("."):
        if not hasattr(found, part):
            names = [k for k, v in vars(found).items() if callable(v) and not k.startswith("_")]
            raise unknown(f"name in {source}", part, names)
        found = getattr(found, part)
    return found


def module_from(path: Path) -> types.ModuleType:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    path = path.resolve()
    root, name = path.parent, path.stem
    while (root / "__init__.py").exists() and root.name.isidentifier():  # for relative imports
        root, name = root.parent, f"{root.name}.{name}"
    _extend_path(path.parent, root)
    _complete_their_multiagent()
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name = f"{name}_of_the_user"  # a file called random.py, say
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextlib.contextmanager
def forgotten_afterwards() -> Iterator[None]:
    """The next run in this process imports the user's files afresh, as a new process would.

    Such a file may draw a map when it is imported, or count episodes in a global variable.
    """
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in set(sys.modules) - before:
            if is_the_users(name):
                del sys.modules[name]


def is_the_users(module: str) -> bool:
    """Whether that module has been imported, from a file that is not installed and is not ours."""
    file = str(getattr(sys.modules.get(module), "__dict__", {}).get("__file__"))
    return file.endswith(".py") and not file.startswith(tuple(x + os.sep for x in INSTALLED))


def failed(error: ImportError) -> UserError:
    """For an import in the environment's own code."""
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if "importlib" not in frame.filename][-1]
    return UserError(
        f"The environment fails at line {last.lineno} of {last.filename}: "
        f"{str(error).rstrip('.')}. Install what it imports, or remove that import."
    )


def _module(name: str) -> types.ModuleType:
    if name.endswith(".py"):
        return module_from(Path(name))
    _complete_their_multiagent()
    if name.startswith("pettingzoo.mpe."):
        zoo.refuse_another_name(name)
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # something that their module imports
        zoo.refuse_another_name(name)
        package, _, last = name.rpartition(".")
        if isinstance(found := getattr(sys.modules.get(package), last, None), types.ModuleType):
            return found  # as gymnasium_robotics.mamujoco_v1, which lives elsewhere
        if error.name == "mpe2":
            raise missing_extra(f"--env {name}", "mpe2", "mpe2") from None
        raise UserError(
            f"There is no module {error.name}. Install it, or name a file: --env file.py:NAME."
        ) from None


def _extend_path(*folders: Path) -> None:
    """Their folders come first, and our `multiagent` last: if they have one, it is used."""
    os.environ.setdefault("SUPPRESS_MA_PROMPT", "1")  # or the original waits for a key
    for folder in (Path.cwd(), *reversed(folders)):
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    if str(SUPPLIED) not in sys.path:
        sys.path.append(str(SUPPLIED))
    importlib.invalidate_caches()


def _complete_their_multiagent() -> None:
    """Each file that their package has is used. Ours stand in only for those that it lacks."""
    ours = SUPPLIED / "multiagent"
    folders = [Path(entry, "multiagent") for entry in sys.path]
    theirs = next((each for each in folders if _has_particles(each)), ours)
    if "multiagent" in sys.modules or all(
        (theirs / file.name).exists() for file in ours.glob("*.py")
    ):
        return
    if not (theirs / "__init__.py").exists():  # Python would then prefer ours
        package = sys.modules["multiagent"] = types.ModuleType("multiagent")
        package.__path__ = [str(theirs)]
    importlib.import_module("multiagent").__path__.append(str(ours))


def _has_particles(folder: Path) -> bool:
    return os.path.isfile(folder / "core.py") or os.path.isfile(folder / "environment.py")
