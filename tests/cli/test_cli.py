"""The command line: its mistakes, and the original's way of using it."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DATA, ROOT
from PIL import Image

import maddpg_tf
from maddpg_tf.cli import train
from maddpg_tf.cli.flags import command_line
from maddpg_tf.config.resolving import resolve
from maddpg_tf.errors import flag
from maddpg_tf.runs.folder import RunFolder


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "Did you mean 'train'"),
        ("train --scenario tag", "Did you mean 'simple_tag'"),
        ("train --recipe opnai", "Did you mean 'openai'"),
        ("train --adv-policy dpg", "Did you mean 'ddpg'"),
        ("train --num-epsiodes 5", "Did you mean '--num-episodes'"),
        ("train --num_episodes many", "--num-episodes must be a whole number, not 'many'"),
        ("train --num-episodes", "Missing value for flag --num-episodes"),
        ("train --num-episodes 0", "--num-episodes must be between 1 and"),
        ("train --gamma 1.5", "--gamma must be between 0 and 1"),
        ("train --lr nan", "-lr must be 0 or more"),
        ("train --threads 0", "--threads must be between"),
        ("train simple_tag", "Name a scenario with --scenario"),
        ("train --scenario simple_spread --option agents=4", "Did you mean 'num_agents'"),
        ("train --scenario simple_spread --option num_agents=101", "from 1 to 100"),
        ("train --scenario simple_spread --option 6", "NAME=VALUE"),
        ("train --scenario simple_spread --adv-policy ddpg", "there are no adversaries"),
        ("train --scenario simple_tag --good-policy frozen", "--opponent"),
        ("train --scenario simple_tag --replay-size 1000000000", "--replay-size under"),
        ("train --save-dir file/run", "Cannot write in file.run"),
        ("train --exp-name x --plots-dir file", "Cannot write in file"),
        ("train --restore --load-dir nowhere", "nowhere is not a run"),
        ("train --load-dir nowhere", "--restore"),
        ("train --scenario simple_spread --adv-ensemble 2", "there are no adversaries"),
        ("train --algorithm a2c", "Did you mean 'a3c'"),
        ("train --algorithm a3c --tau 0.5", "--tau is not a setting of --algorithm a3c"),
        ("train --workers 4", "--workers is not a setting of --algorithm maddpg"),
        ("train --algorithm a3c --recipe openai", "Choose from: vectors"),
        ("train --algorithm n_step_q --lstm", "only a3c takes --lstm"),
        ("train --algorithm n_step_q --env Pendulum-v1 --save-dir a/b", "needs discrete actions"),
        ("sweep --vary tua=1,2", "Did you mean 'tau'"),
        ("sweep --vary tau=0.1,7", "--tau must be between"),
        ("sweep --vary tau=0.1 --tau 0.2", "given twice"),
        ("sweep --seeds 3-1", "must go upwards"),
        ("sweep --seeds 1-9000 --vary tau=0.1,0.2", "limit of 10,000 runs"),
        ("sweep --jobs 0", "--jobs must be"),
        ("compare . --output t.xlsx", "must end in .md, .csv, .tex"),
        ("reproduce table7", "Choose from: table1"),
        ("evaluate", "There is no run under"),
        ("evaluate . --episodes 0", "--episodes must be"),
        ("train --num-episodes 1.5", "--num-episodes must be a whole number, not '1.5'"),
        ("train --device tpu:7", "sees no --device tpu:7. Choose from: cpu:0"),
        ("train --algorithm a3c --device gpu", "only on the CPU"),
        ("train --flagfile nowhere", "Cannot read the flagfile nowhere"),
        ("sweep --jobs 100000", "the limit here is --jobs"),
        ("render --episodes 1000000", "at most 2,000 frames"),
        ("render a b", "one run"),
    ],
)
def test_a_mistake_gets_a_line_that_names_it_and_leaves_nothing(cli, line, message):
    Path("file").touch()
    status, _, error = cli(*line.split())
    assert status == 2 and re.search(message, error) and len(error.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["file"]


def test_a_run_is_never_overwritten(cli, tag_run):
    assert "already holds a run" in cli("train", "--save-dir", tag_run.path)[2]


def without_tensorflow(*arguments):
    script = "import sys; sys.modules['tensorflow'] = None; from maddpg_tf.cli import main; main()"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )


def test_help_needs_no_tensorflow():
    done = without_tensorflow("train", "--help")
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.startswith("Usage")
    assert done.stdout.index("--scenario ", 300) < done.stdout.index("--tau ")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --scenario tag", "Did you mean 'simple_tag'"),
        ("evaluate --jsn", "Did you mean '--json'"),
        ("plot", "There is no run under"),
        ("train --restore --save-dir held", "Another process is training in held"),
    ],
)
def test_a_mistake_is_refused_without_tensorflow(line, message):
    held = RunFolder(shutil.copytree(DATA / "runs" / "format2-maddpg", Path("held")))
    with held.lock():
        done = without_tensorflow(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(f"Error: .*{message}.*\n", done.stderr)


def test_help_shows_no_default_that_a_run_may_not_get():
    shown = {name: default for rows in train.define().rows().values() for name, default, _ in rows}
    for given in ({}, {"env": "CartPole-v1"}, {"algorithm": "mappo"}, {"algorithm": "a3c"}):
        for name, value in vars(resolve(**given)).items():
            default = shown[flag(name)]
            assert default.startswith("by ") or default in ("", str(value)) or name in given, name
    assert (
        shown["--seed"] == "0" and shown["--gamma"] == f"by recipe; layer_norm: {resolve().gamma}"
    )


def parsed(*arguments):
    flags = train.define()
    assert flags.parse(arguments).arguments == []
    return flags.given(["num_episodes", "save_dir", "options", "lr_decay"])


@pytest.mark.parametrize(
    "text",
    [
        "--num_episodes=60000\n--save_dir=C:\\a#1\n--option=k=x\n--nolr_decay\n",
        "--num-episodes 6e4 --save-dir 'C:\\a#1'\n--option \"k=x\" --no-lr-decay",
        "\ufeff# it's mine\r\n--num-episodes 60_000  # it's long\r\n\r\n--flagfile more\r\n",
        "--num-episodes 60000 \\\n  --flagfile=more",
    ],
)
def test_a_flagfile_is_read_as_a_command_line(text):
    Path("flags").write_bytes(text.encode())
    Path("more").write_text("--save-dir C:\\a#1 --option k=x --lr-decay=false")
    expected = {"save_dir": "C:\\a#1", "options": {"k": "x"}, "lr_decay": False}
    assert parsed("--flagfile", "flags") == expected | {"num_episodes": 60_000}
    assert parsed("--flagfile=flags", "--num-episodes", "5") == expected | {"num_episodes": 5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("--seed 1".encode("utf-16"), "save it in UTF-8"),
        (b"\n--save-dir 'a", "Line 2 .* open quote"),
        (b"--flagfile flags", "includes itself"),
    ],
)
def test_a_flagfile_that_cannot_be_read_says_why(content, message):
    Path("flags").write_bytes(content)
    with pytest.raises(maddpg_tf.UserError, match=message):
        parsed("--flagfile", "flags")


def test_a_whole_number_may_have_an_exponent_in_python_too():
    assert repr(resolve(num_episodes=6e4).num_episodes) == "60000"


def test_the_main_command_is_quiet_and_reports_beside_the_released_code(monkeypatch):
    monkeypatch.delenv("XLA_FLAGS")  # as a user runs it
    script = ROOT / "experiments" / "train.py"
    command = [sys.executable, script, "--scenario", "simple_tag", "--num-episodes", "1100"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.findall(r"^episode (\S+)", done.stdout, re.M) == ["1,000", "1,100"]
    assert re.search(r"return_good -\d.*released code at 1,000 episodes: -\d", done.stdout)
    assert len(list(Path("runs").glob("simple_tag-*/curve.png"))) == 1


@pytest.mark.slow
def test_the_originals_command_lines(cli):
    line = """train --scenario simple_tag --max-episode-len 25 --num-episodes 40 --num-adversaries 2
        --good-policy maddpg --adv-policy ddpg --lr 1e-3 --gamma 0.9 --batch-size 8 --num-units 8
        --exp-name tag --save-dir policy/ --save-rate 10 --benchmark-dir marks/ --plots-dir curves/
    """.split()
    assert cli(*line)[0] == 0
    run = maddpg_tf.load("policy")
    assert (run.settings.actor_lr, run.settings.critic_lr) == (1e-3, 1e-3)
    assert [run.critic(i).inputs[0].shape[1] for i in range(4)] == [16, 16, 62, 62]
    totals, of_agents = (
        pickle.loads(Path(f"curves/tag_{name}.pkl").read_bytes())
        for name in ("rewards", "agrewards")
    )
    assert totals == run.rewards["return_total"].tolist()
    assert of_agents[3::4] == run.rewards["return_agent_3"].tolist()

    assert cli(*line, "--benchmark", "--benchmark-iters", 100)[0] == 0
    ours = pickle.loads(Path("marks/tag.pkl").read_bytes())
    theirs = pickle.loads((DATA / "original_logs" / "tag.pkl").read_bytes())
    assert len(ours) == 5  # the first ending after step 100

    def form(episode):
        return [[[type(count) for count in step] for step in steps] for steps in episode]

    assert form(ours[-1]) == form(theirs[-1])

    assert "There is no display" in cli(*line, "--display")[1]
    with Image.open("policy/play.gif") as gif:
        assert gif.n_frames == 5 * 26
    assert "The run is complete" in cli(*line, "--restore")[1]


def test_evaluate_prints_one_object(cli, tag_run):
    result = json.loads(cli("evaluate", tag_run.path, "--episodes", 50, "--json", "--greedy")[1])
    assert result == tag_run.evaluate(50, greedy=True) and result["actions"] == "greedy"
    assert result["return_agent_0"] == pytest.approx(10 * result["touches"])
    assert "50 episodes, sampled actions" in cli("evaluate", tag_run.path, "--episodes", 50)[1]


@pytest.mark.slow
def test_the_cross_play_matrix(cli, tag_run):
    flags = ["--episodes", 20, "--json"]
    matrix = json.loads(cli("evaluate", tag_run.path, "random", *flags)[1])["matrix"]
    pair = json.loads(cli("evaluate", "--adversaries", "random", "--good", tag_run.path, *flags)[1])
    assert matrix[0][0] == tag_run.evaluate(20) != matrix[1][0] == pair != matrix[0][1]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX quoting")
def test_a_path_in_a_suggested_command_stays_a_path(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["maddpg-tf"])
    assert command_line("render", Path("-a $(b)")) == "maddpg-tf render './-a $(b)'"
