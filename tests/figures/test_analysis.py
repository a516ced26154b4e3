"""Metrics on trajectories built for them, plots and pictures."""

import dataclasses
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from helpers import DATA

import maddpg_tf
from maddpg_tf import UserError
from maddpg_tf.envs.tensor import TensorEnv, built_in
from maddpg_tf.errors import RunWarning
from maddpg_tf.evaluation.episodes import Frame, play, score_frames
from maddpg_tf.evaluation.intervals import interval
from maddpg_tf.figures.plots import mean_and_half_width
from maddpg_tf.particles.drawing import Painter
from maddpg_tf.particles.world import World
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.training.scoring import OWN_SEEDS

PICKLE = DATA / "original_logs" / "tag_rewards.pkl"


def scores(name, xs, goals=(), messages=None, played=None):
    """Of one episode along the x axis: a list of the entities' places for each frame."""
    env = TensorEnv(built_in(name, {}), 25)
    frames = []
    for t, x in enumerate([np.zeros_like(xs[0]), *xs]):  # the reset, all on one spot, never counts
        position = tf.constant(np.c_[x, np.zeros(len(x))][None], "float32")
        silence = np.zeros((len(env.agents), env.scenario.message_slots))
        message = tf.constant([messages[t - 1] if messages else silence], "float32")
        world = World(position, 0 * position, message, tf.constant([goals], "int32"))
        frames.append(Frame(t, world, np.array([t <= (played or len(xs))])))
    result = score_frames(env, frames)
    return {name: values[0] for name, values in result.items() if not name.startswith("return")}


def test_touches_are_pairs_summed_over_frames():
    frames = [[0.1, -0.1, 5, 0, 8, 9], [0.13, 3, 5, 0, 8, 9], [0.12, 3, 5, 0, 8, 9]]  # reach 0.125
    assert scores("simple_tag", frames) == {"touches": 3}
    assert scores("simple_tag", frames, played=2) == {"touches": 2}
    assert scores("simple_world_comm", [[0, 2, 3, 4, 0.1, 2.1, 9, 9, 9, 9, 9]]) == {"touches": 2}


def test_spread():
    result = scores("simple_spread", [[0, 0.2, 0.4, 0, 1, 2], [0, 1.05, 3, 0, 1, 2]])
    distance = (0 + 0.6 + 1.6 + 0 + 0.05 + 0.95) / 2
    cost = distance + (7 / 3 + 1) / 2  # an agent's touches, among which is its own
    counts = {"collisions": 2, "landmarks_covered": 2}
    assert result == pytest.approx({"distance": distance, "cost": cost, **counts})


@pytest.mark.parametrize(("x", "reached", "near"), [(2.11, 1, 1), (2.12, 0, 1), (2.51, 0, 0)])
def test_target_reached_is_of_the_last_frame(x, reached, near):
    result = scores("simple_speaker_listener", [[0, 2, 1, 2, 3], [0, x, 1, 2, 3]], [1])
    expected = {"target_reached": reached, "target_near": near}  # within 0.115, and within 0.5
    expected |= {"distance": x - 2, "squared_distance": (x - 2) ** 2}
    assert result == pytest.approx(expected, abs=1e-6)


def test_simple_and_reference():
    assert scores("simple", [[0, 3], [1, 3]]) == {"distance": 2}
    result = scores("simple_reference", [[3, 2, 1, 2, 3]], [0, 2])  # agent 1 is sent to x = 1
    assert result == {"target_reached": 0.5, "distance": 0.5}


def test_deception():
    frames = [[0.2, 3, 3, 0, 5], [0.22, 3, 3, 0, 5], [0.5, 3, 0.3, 0, 5]]
    assert scores("simple_adversary", frames, [0]) == pytest.approx(
        {
            "good_success": 1,
            "adversary_success": 0,
            "good_distance": 0.3,
            "adversary_distance": 0.5,
            "adversary_frames_at_goal": 2,
        }
    )


def test_keep_away():
    result = scores("simple_push", [[1.05, 0, 0, 1], [0.95, 1, 0, 1], [0, 1.5, 0, 1]], [1])
    assert result == {"adversary_frames_at_goal": 2, "good_frames_at_goal": 1, "good_distance": 0.5}


def test_crypto():
    messages = [np.eye(4)[[1, 0, 0]], np.eye(4)[[0, 1, 3]]]  # Eve, Bob, Alice
    result = scores("simple_crypto", [[0] * 5] * 2, [1, 0], messages)
    assert result == {"bob_success": 1, "eve_success": 0}


def test_the_interval_is_students():
    half = 4.3027 / 3**0.5  # t(2 degrees) × deviation 1 / √3
    assert interval(np.array([1, 2, np.nan, 3])) == pytest.approx([2 - half, 2 + half], abs=1e-4)
    assert interval(np.array([1.0])) is None


def test_evaluation_during_training_plays_other_episodes_than_evaluate(tag_run):
    log = tag_run.log("evaluation")
    assert log["episode"].tolist() == [100, 200]
    assert log["return_good"][-1] != pytest.approx(tag_run.evaluate(8)["return_good"])
    trained = tag_run._trained
    same = play(trained.environment(), trained.policies(), 8, OWN_SEEDS, greedy=False).evaluate()
    assert log["return_good"][-1] == pytest.approx(same["return_good"])


def variant(run, name, **changes):
    folder = RunFolder(Path(shutil.copytree(run.path, name)))
    config = folder.read_config()
    folder.write_config(config._replace(settings=dataclasses.replace(config.settings, **changes)))
    return folder.path


def labels(figure):
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    return [name for name in names if not name.startswith("evaluated")]


def test_seeds_are_grouped_with_a_panel_per_team_over_the_band(tag_run):
    runs = [variant(tag_run, "all/a", seed=1), variant(tag_run, "all/b", gamma=0.5), tag_run]
    figure = maddpg_tf.plot(runs)
    adversary, good = figure.axes
    assert "adversary" in adversary.get_ylabel() and "good" in good.get_ylabel()
    expected = ["MADDPG, gamma=0.5", "MADDPG, gamma=0.95", "released code (mean ± sd)"]
    assert labels(figure) == labels(maddpg_tf.plot("all")) == expected


@pytest.mark.parametrize(
    "change", [{"options": {"num_prey": 2}}, {"max_episode_len": 50}, {"good_policy": "random"}]
)
def test_a_changed_scenario_has_no_band(tag_run, change):
    assert labels(maddpg_tf.plot(variant(tag_run, "a", **change))) == ["MADDPG"]


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")]
)
def test_formats_and_names_that_look_like_mathematics(tag_run, suffix, start):
    run = variant(tag_run, "ход 1", options={"cost": r"$\oops$ 5%"})
    maddpg_tf.plot(run, f"new/curves.{suffix}")
    assert Path(f"new/curves.{suffix}").read_bytes().startswith(start)


def test_a_long_name_does_not_squeeze_its_panel(tag_run):
    other = variant(tag_run, "other", tau=0.5, gamma=0.5, logit_noise=0.25, updates_per_round=9)
    figure = maddpg_tf.plot([tag_run, other], "plot.png")
    assert figure.legends[0].get_window_extent().width < figure.bbox.width
    assert all(axes.get_position().width > 0.35 for axes in figure.axes)


def test_a_mean_over_runs_of_different_lengths():
    lines = [(np.array([1, 2]), np.array([1.0, 3])), (np.array([1, 2, 3]), np.array([3.0, 3, 9]))]
    _, mean, half = mean_and_half_width(lines)
    assert mean.tolist() == [2, 3, 9]
    assert half == pytest.approx([12.706, 0, np.nan], abs=1e-3, nan_ok=True)  # t(1 degree) × 1


def test_the_originals_pickles_are_plotted():
    of_agents = pickle.loads(PICKLE.with_name("tag_agrewards.pkl").read_bytes())
    line = maddpg_tf.plot(PICKLE, scenario="simple_tag").axes[1].lines[0]
    assert line.get_xdata().tolist() == [1000, 2000, 3000, 4000]
    assert line.get_ydata().tolist() == of_agents[3::4]
    assert len(maddpg_tf.plot(PICKLE).axes) == 1
    with pytest.raises(UserError, match="4 agents, but simple_spread has 3"):
        maddpg_tf.plot(PICKLE, scenario="simple_spread")


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("content", [[Trap()], ["1"], {"a": 1}, np.ones(2), [np.str_("a")], []])
def test_a_pickle_of_anything_but_numbers_is_refused_unexecuted(content):
    Path("x_rewards.pkl").write_bytes(pickle.dumps(content))
    with pytest.raises(UserError, match="x_rewards.pkl"):
        maddpg_tf.plot("x_rewards.pkl")
    assert not Path("sprung").exists()


def test_a_frame_shows_goals_messages_and_an_agent_outside_the_camera():
    painter = Painter.of(built_in("simple_speaker_listener", {}))

    def frame(x=0.5, word=0, goal=0):
        position = np.array([[0, 0.8], [x, 0], [-0.5, -0.5], [0, -0.5], [0.5, -0.5]])
        return painter.frame(
            position, np.array([np.eye(3)[word], np.zeros(3)]), np.array([goal]), ""
        )

    assert (frame(word=1) != frame()).any() and (frame(goal=1) != frame()).any()
    assert (frame()[200, 392] == 255).all() and (frame(x=9)[200, 392] != 255).any()
    assert (frame(x=9)[250:] == frame()[250:]).all()  # the camera has not moved


def test_spreads_cost_follows_from_its_distance_and_collisions():
    """An agent loses 1 for each agent that it touches, and it always touches itself."""
    with pytest.warns(RunWarning, match="first update"):
        run = maddpg_tf.train("simple_spread", num_episodes=4, num_units=4)
    scores = run.evaluate(50, good="random")
    touches = 2 * scores["collisions"] / (3 * 25)
    assert touches > 0 and scores["cost"] == pytest.approx(scores["distance"] + 1 + touches)
