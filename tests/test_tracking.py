"""`on_row` and the trackers. These write only to local folders, and report to nobody."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, assert_same
from quick_compiling import FLAGS

import maddpg_tf
from maddpg_tf.errors import RunWarning, UserError
from maddpg_tf.training import tracking

DIAL = {
    "env": f"{ROOT}/tests/cases/small.py:Dial",
    "action_size": 1,
    "num_steps": 400,
    "save_rate": 100,
    "warmup_steps": 100,
    "batch_size": 8,
    "num_units": 4,
    "updates_per_round": 1,
}
OFFLINE = {
    "WANDB_MODE": "offline",
    "WANDB_ERROR_REPORTING": "false",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_TRACKING_URI": "sqlite:///mlflow.db",
    "DO_NOT_TRACK": "true",
}


class Kept:
    """A tracker that keeps what it gets, and breaks at step 400."""

    id = place = "here"
    steps = []

    def __init__(self, folder, config, known):
        pass

    def log(self, values, position):
        if position == 400:
            raise ConnectionError("gone")
        self.steps.extend([position] * ("rewards/return_total" in values))

    def close(self, has_failed):
        pass


@pytest.mark.filterwarnings("ignore:.*(random play|constant action|better earlier)")
def test_on_row_sees_every_log_and_stops_a_run_that_then_carries_on(monkeypatch):
    rows = []

    def until_half(row):
        rows.append(row)
        return row["steps"] >= 200 or len(rows)  # a number does not stop it

    run = maddpg_tf.train(
        save_dir="run", eval_every=150, eval_episodes=1, on_row=until_half, **DIAL
    )
    assert [row["steps"] for row in rows] == run.rewards["steps"].tolist() == [100, 200]
    for log, column in (("learning", "critic_loss_agent_0"), ("metrics", "error")):
        assert rows[1][column] == pytest.approx(run.log(log)[column][-1])
    assert "evaluation/error" not in rows[0] and rows[1]["evaluation/steps"] == 150

    monkeypatch.setitem(tracking.TRACKERS, "tensorboard", Kept)
    with pytest.warns(RunWarning, match="--tensorboard gets no more rows.*gone"):
        run = maddpg_tf.train(save_dir="run", restore=True, tensorboard=True)
    assert Kept.steps == [100, 200, 300] and run.rewards["steps"][-1] == 400


def test_a_metric_named_like_a_column_of_ours_hides_nothing():
    logs = {
        "rewards": {"steps": 5, "seconds": 1},
        "metrics": {"steps": 5, "seconds": 2, "entropy": 3},
        "learning": {"steps": 5, "entropy": 4},
    }
    assert list(tracking.joined([logs], {})) == [
        {"steps": 5, "seconds": 1, "metrics/seconds": 2, "entropy": 3, "learning/entropy": 4}
    ]


def test_a_tracker_that_is_not_installed_is_named_even_beside_a_folder_of_its_name(monkeypatch):
    Path("wandb").mkdir()
    monkeypatch.setattr(sys, "path", [os.getcwd()])
    with pytest.raises(UserError, match=r"--wandb needs .*\[wandb\]"):
        tracking.check_installed(maddpg_tf.api.Settings(wandb=True))


TRAINS_AND_READS = """
import json, sys, maddpg_tf
given = json.loads(sys.argv[1])
stop = lambda row: row["steps"] == 200
maddpg_tf.train(save_dir="run", wandb=True, mlflow=True, on_row=stop, **given)
maddpg_tf.train(save_dir="run", restore=True, num_steps=500)
maddpg_tf.train(save_dir="plain", on_row=stop, **given)
maddpg_tf.train(save_dir="plain", restore=True, num_steps=500)

import mlflow
client = mlflow.MlflowClient()
[run] = client.search_runs([client.get_experiment_by_name("maddpg-tf").experiment_id])
history = client.get_metric_history(run.info.run_id, "metrics/cost ___")
points = [[x.step, x.value] for x in history]
print(json.dumps([run.info.status, run.data.params, run.data.tags, points]))
"""


@pytest.mark.slow
def test_wandb_and_mlflow_get_the_settings_and_rows_of_a_run_that_is_carried_on():
    given = json.dumps(DIAL | {"options": {"key": "cost ($)"}})
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("WANDB_", "MLFLOW_"))}
    variables |= OFFLINE | {f"WANDB_{x}_DIR": os.getcwd() for x in ("CACHE", "CONFIG", "DATA")}
    done = subprocess.run(
        [sys.executable, "-c", TRAINS_AND_READS, given],
        env=variables | {"XLA_FLAGS": FLAGS.format(0)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "no more rows" not in done.stderr, done.stderr
    status, parameters, tags, history = json.loads(done.stdout)
    run = maddpg_tf.load("run")
    assert_same(run, maddpg_tf.load("plain"))
    assert status == "FINISHED" and "minimax_step" not in parameters
    assert (parameters["num_steps"], tags["num_steps"]) == ("400", "500")
    steps, values = zip(*history, strict=True)
    assert steps == (100, 200, 300, 400, 500)
    assert values == pytest.approx(run.log("metrics")["cost ($)"])

    files = sorted(Path("run/wandb").glob("offline-run-*/*.wandb"))  # of protocol buffers
    assert len(files) == 2 and files[0].name == files[1].name
    for file in files:
        for text in (b"batch_size", b"metrics/cost ($)", b"learning/critic_loss_agent_0"):
            assert text in file.read_bytes()
