import os
import signal
import sys
import warnings

import pytest

import maddpg_tf
from maddpg_tf.cli import main

# A shell starts a background job with Ctrl-C ignored, and the tests' children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """Only the processes that run tests come here, so xdist's own needs no TensorFlow."""
    import quick_compiling

    quick_compiling.install()


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    monkeypatch.setenv("MADDPG_TF_CACHE", "")


@pytest.fixture(autouse=True)
def trackers_offline(tmp_path, monkeypatch):
    """Whatever accounts the developer has, they write to the test's folder and report to nobody."""
    for name in [name for name in os.environ if name.startswith(("WANDB_", "MLFLOW_"))]:
        monkeypatch.delenv(name)
    variables = {f"WANDB_{kind}_DIR": str(tmp_path) for kind in ("CACHE", "CONFIG", "DATA")}
    variables |= {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    variables |= {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "MLFLOW_DISABLE_TELEMETRY": "true"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def imports_undone(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in [name for name in sys.modules if name.startswith(("multiagent", "renamed_fork"))]:
        del sys.modules[name]


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. Returns its exit status, output and error output."""

    def show(message, category, filename, lineno, *_):
        """As Python does outside pytest, which collects warnings instead."""
        sys.stderr.write(warnings.formatwarning(message, category, filename, lineno))

    def run(*arguments):
        with pytest.raises(SystemExit) as exit, warnings.catch_warnings():
            warnings.showwarning = show
            main([str(argument) for argument in arguments])
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def tag_run(tmp_path_factory):
    """A tiny run that has made updates. Tests must not change it."""
    return maddpg_tf.train(
        "simple_tag",
        save_dir=tmp_path_factory.mktemp("tag") / "run",
        num_episodes=200,
        save_rate=50,
        batch_size=32,
        num_units=16,
        eval_every=100,
        eval_episodes=8,
    )
