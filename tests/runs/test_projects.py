"""A run in a user's project: files that move or are edited, options, stopping, and what is said."""

import json
import os
import shutil
import signal
import subprocess
import sys
import types
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import maddpg_tf
from maddpg_tf.cli import jobs
from maddpg_tf.config.resolving import resolve
from maddpg_tf.envs.loading.opening import open_env
from maddpg_tf.errors import RunWarning
from maddpg_tf.evaluation.frames import can_draw
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.studies import cluster, running
from maddpg_tf.studies.sweep import Ended, Job, Warned, grid, is_finished
from maddpg_tf.system.stopping import Stopped
from maddpg_tf.training import run as training
from maddpg_tf.training.request import read_request

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*before its first update"),
    pytest.mark.usefixtures("imports_undone"),
]
TILL = """
import numpy as np
from gymnasium import Env, spaces

PAY = 1


class Till(Env):
    def __init__(self, top=1.0, bonus=0):
        self.observation_space = spaces.Box(-1, 1, (1,))
        self.action_space, self.bonus = spaces.Box(0, top, (1,)), bonus

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.uniform(-1, 1, 1).astype("f")
        return self.cue, {}

    def step(self, action):
        info = {"cue": self.cue[0], "action": action[0], "users": 3}
        return self.cue, PAY + self.bonus, True, False, info
"""
LOSS = "def loss(q, target):\n    return (q - target) ** 2\n"
SMALL = {"num_episodes": 4, "save_rate": 2, "num_units": 8, "gamma": 0.5, "replay_size": 2000}
EVALUATED = {"eval_every": 2, "eval_episodes": 3, "eval_greedy": True}


def edit(path, old="PAY = 1", new="PAY = 20"):
    Path(path).write_text(Path(path).read_text().replace(old, new))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "till.py").write_text(TILL)
    (folder / "loss.py").write_text(LOSS)
    files = {"env": f"{folder}/till.py:Till", "critic_loss": f"{folder}/loss.py:loss"}
    maddpg_tf.train(save_dir=folder / "runs/a", options={"bonus": 2}, **files, **SMALL, **EVALUATED)
    return folder


@pytest.fixture
def project(original):
    """A copy, in the working folder."""
    shutil.copytree(original, ".", dirs_exist_ok=True)


def extended(**given):
    return maddpg_tf.train(save_dir="runs/a", restore=True, **{"num_episodes": 6} | given)


def test_a_copied_project_plays_its_own_file_and_says_that_it_was_edited(project):
    edit("till.py")
    for checkpoint in ("last", "best"):
        with pytest.warns(RunWarning, match="till.py.* has been edited"):
            run = maddpg_tf.load("runs/a", checkpoint=checkpoint)
            assert run.evaluate(2)["return_total"] == 22
    assert run.settings.critic_loss == f"{Path('loss.py').absolute()}:loss"


def test_a_run_without_a_record_of_its_files_finds_them_in_a_moved_project(project, original):
    config = Path("runs/a/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"files": {}}))
    edit("till.py")
    with pytest.warns(RunWarning, match="plays .*original.*, and not"):
        assert maddpg_tf.load("runs/a").settings.env == f"{original / 'till.py'}:Till"
    edit(config, original.name, "gone")
    assert extended().rewards["return_total"].tolist() == [3, 3, 22]


@pytest.mark.slow
def test_runs_pool_by_what_their_files_hold(project, original):
    def seed(number):
        files = {"env": "till.py:Till", "critic_loss": "loss.py:loss", "options": {"bonus": 2}}
        return maddpg_tf.train(seed=number, **files, **SMALL, **EVALUATED)

    runs = [original / "runs/a", seed(1)]
    edit("till.py")
    results = maddpg_tf.compare([*runs, seed(2)]).results
    assert sorted(results.groupby("file").value.agg(list)) == [[3, 3], [22]]


def test_a_restore_says_that_an_imported_file_was_edited(project):
    Path("prices.py").write_text("PRICE = 1")
    edit("till.py", "PAY = 1", "from prices import PRICE as PAY")
    for length in (6, 8):
        with pytest.warns(RunWarning, match="has been edited"):
            extended(num_episodes=length)
        edit("prices.py", "1", "10")
    assert len(set(RunFolder(Path("runs/a")).read_config().files["env"]["digests"])) == 3


def test_a_fork_keeps_the_options_that_it_is_not_given(project):
    request = read_request({"options": {"top": 5}}, Path("new"), Path("runs/a"), restore=True)
    assert request.source == Path("runs/a") and not request.resumes
    assert request.settings.options == {"bonus": 2, "top": 5}


def test_new_bounds_rescale_actions_in_evaluation_and_in_fine_tuning(project):
    run, wider = maddpg_tf.load("runs/a"), {"top": 10}
    usual = run.evaluate(3)["action"]
    with pytest.warns(RunWarning, match="rescaled"):
        assert run.evaluate(3, options=wider)["action"] == pytest.approx(10 * usual)
    with pytest.warns(RunWarning, match="rescaled"):
        tuned = maddpg_tf.train(init_from="runs/a", options=wider, save_dir="sweep/b")
    assert tuned.evaluate(3)["action"] == pytest.approx(10 * usual) and 0.4 < usual < 0.6
    assert is_finished(Job("b", {"init_from": "runs/a", "options": wider}), Path("sweep"))


def test_a_sweep_takes_the_algorithm_from_the_run_that_it_starts_from(project):
    folder = RunFolder(Path("runs/a"))
    settings = resolve(algorithm="mappo")
    folder.write_config(folder.read_config()._replace(settings=settings, files=None))
    found = grid({"init_from": "runs/a"}, {"epochs": [2, 4]}, [1])
    assert [(job.settings["epochs"], job.cores) for job in found] == [(2, 1), (4, 1)]


def test_a_users_task_is_played_greedily_on_episodes_that_chose_no_checkpoint(project, cli):
    run = maddpg_tf.load("runs/a")
    greedy, sampled = run.evaluate(3), run.evaluate(3, greedy=False)
    assert greedy == run.evaluate(3, greedy=True) and greedy["action"] != sampled["action"]
    assert json.loads(cli("evaluate", "--episodes", 3, "--json")[1]) == greedy
    assert json.loads(cli("evaluate", "--episodes", 3, "--json", "--no-greedy")[1]) == sampled
    table = maddpg_tf.compare(run, columns="action", evaluate=True, episodes=3)
    assert table.summary["mean"].tolist() == [greedy["action"]]
    recorded = run.record(episodes=3, max_episode_len=1)
    assert recorded["action"].mean() == pytest.approx(greedy["action"])
    chosen_on = run.log("evaluation_episodes")["cue"]
    assert not np.isclose(chosen_on[:, None], recorded["info_cue"].ravel()).any()


def test_evaluate_folds_constants_into_a_line_and_compare_takes_an_option(project, cli):
    *rows, last = cli("evaluate", "--episodes", 3)[1].splitlines()
    assert last == "The same in every episode: users 3" and "users" not in "".join(rows)
    out = cli("compare", "--option", "bonus=6", "--episodes", 2, "--column", "return_total")[1]
    assert "bonus=6" in out and "greedy actions" in out and "| MADDPG | 1 | 7.000 ± 0 |" in out


def test_the_lines_of_training_say_what_is_so(project, cli):
    out = cli("train", "--restore", "--num-episodes", 6)[1]
    assert "return_total 3.000  (evaluation, greedy actions)" in out and "render" not in out


@pytest.mark.parametrize(
    ("render", "modes", "draws"),
    [
        (lambda self: np.zeros((2, 2, 3)), [], True),
        (lambda self: None, [], False),
        (lambda self: str(self), ["ansi"], False),
        (gymnasium.Env.render, [], False),
    ],
)
def test_whether_an_environment_can_draw(project, render, modes, draws):
    env = open_env(resolve(env="till.py:Till"))
    kind = type(env.env)
    kind.render, kind.metadata = render, {"render_modes": modes}
    assert can_draw(env) == draws


@pytest.mark.slow
def test_notes_show_in_a_program_that_sets_up_no_logging():
    script = "from maddpg_tf.errors import note; note('Said.')"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True).stderr.strip()
        == b"Said."
    )


def test_a_finished_run_outlives_a_damaged_checkpoint_and_a_damaged_best(project, caplog):
    before = maddpg_tf.load("runs/a").evaluate(2)
    for path in (max(Path("runs/a/checkpoints").iterdir()), *Path("runs/a").glob("best/*/*")):
        path.write_bytes(path.read_bytes()[:99])
    with pytest.warns(RunWarning, match="is damaged"):
        assert maddpg_tf.load("runs/a").evaluate(2) == before
    with pytest.warns(RunWarning, match="chosen afresh"):
        extended()
    assert maddpg_tf.load("runs/a", checkpoint="best").evaluate(2) == before
    assert "Resuming" in caplog.text


def test_a_best_that_was_chosen_in_another_way_is_kept(project):
    with pytest.warns(RunWarning, match="The old one is in"):
        extended(best_by="min:cue", eval_greedy=False)
    chosen_by = {p.name: maddpg_tf.load(p).settings.best_by for p in Path("runs/a").glob("best*")}
    assert chosen_by == {"best": "min:cue", "best-2": None}


def until_stopped(*_):
    signal.raise_signal(signal.SIGTERM)
    raise AssertionError("It played on.")


@pytest.mark.parametrize("length", [6, 8])
def test_an_evaluation_is_stopped_at_once_and_made_up_for(project, length):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(training.Evaluations, "_scores", until_stopped)
        extended(num_episodes=length)
    assert not RunFolder(Path("runs/a")).finished
    run = extended(num_episodes=length)
    assert run.log("evaluation")["episode"].tolist() == run.rewards["episode"].tolist()
    assert len(run.rewards["episode"]) == length / 2 and RunFolder(run.path).finished


def test_the_closing_check_is_stopped_at_once(project, monkeypatch):
    monkeypatch.setattr(training.Training, "_judge", until_stopped)
    with pytest.raises(Stopped):
        extended()
    assert RunFolder(Path("runs/a")).finished


def test_an_error_that_follows_a_request_to_stop_is_not_blamed_on_the_environment(project):
    def end_as_a_copy_would(_row):
        sys.modules[module].Till.step = until_stopped

    module = Path("till.py").rename("doomed.py").stem
    with pytest.raises(Stopped):
        extended(env="doomed.py:Till", num_episodes=200, on_row=end_as_a_copy_would)
    assert 6 <= RunFolder(Path("runs/a")).checkpoints.load(False).counters["log"]["episodes"] < 200


def test_a_sweep_says_each_warning_once(monkeypatch):
    some = [Job("a", {}), Job("b", {})]
    events = [news for job in some for news in (Warned(job, "Same."), Ended(job))]
    monkeypatch.setattr(running, "run_here", lambda *_: (news for news in events))
    with warnings.catch_warnings(record=True) as said:
        assert jobs.run(types.SimpleNamespace(ray_address=None, jobs=1), some, Path()) == []
    assert [str(each.message) for each in said] == ["a: Same."]


def test_a_node_finds_a_relative_path_and_hands_back_its_warnings(project, caplog):
    caplog.set_level("INFO", "maddpg_tf")  # which is then put back
    here = os.getcwd()
    os.chdir("runs")
    with warnings.catch_warnings(action="default"):
        job = Job("a", {"env": "till.py:Till"} | SMALL)
        error, warned, files = cluster._train_there(job, {}, here)
    assert error is None and "rewards.csv" in files
    assert any("before its first update" in each.text for each in warned)


@pytest.mark.slow
def test_marl_evals_file_has_one_environment_no_commas_and_the_same_metrics_throughout(project):
    Path("other.py").write_text(TILL.replace('"users"', '"drones"'))
    runs = [
        maddpg_tf.train(env=f"{name}.py:Till", tau=tau, **SMALL, **EVALUATED)
        for name in ("till", "other")
        for tau in (0.1, 0.2)
    ]
    [tasks] = json.loads(maddpg_tf.compare(runs, episodes=2).save("a.json").read_text()).values()
    assert [list(task) for task in tasks.values()] == [["MADDPG; tau=0.1", "MADDPG; tau=0.2"]] * 2
    first, second = (
        task["MADDPG; tau=0.1"]["seed_0"]["absolute_metrics"] for task in tasks.values()
    )
    assert first.keys() == second.keys() >= {"return_total", "cue"}


def test_a_closing_check_that_fails_leaves_a_finished_run(project, monkeypatch):
    monkeypatch.setattr(training, "closing_check", lambda *_: 1 / 0)
    checkpoints = RunFolder(Path("runs/a")).checkpoints
    updated = checkpoints.load(with_replay=False)
    updated.arrays["updates"] = np.array(1)  # a run without any is not checked
    checkpoints.save(updated, updated.counters["log"]["steps"])
    with pytest.warns(RunWarning, match="closing check failed with ZeroDivisionError"):
        assert RunFolder(extended().path).finished


def test_check_shows_small_returns(project, cli):
    edit("till.py", "PAY = 1", "PAY = 1e-6")
    assert "a return of 1.000e-06" in cli("check", "--env", "till.py:Till")[1]


def test_constants_in_info_do_not_crowd_a_metric_out_of_the_plot(project):
    header = "episode,steps,a,b,c,d,e,queue"
    Path("runs/a/metrics.csv").write_text(f"{header}\n2,2,1,1,1,1,1,7\n4,4,1,1,1,1,1,3\n")
    assert "queue" in [axes.get_ylabel().split()[0] for axes in maddpg_tf.plot("runs/a").axes]
