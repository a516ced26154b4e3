"""Evaluations in training, and the closing check."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

import maddpg_tf
from maddpg_tf.config.resolving import resolve
from maddpg_tf.core.agents import AgentSpec, Part
from maddpg_tf.envs import python as stepped
from maddpg_tf.envs.loading.opening import open_env
from maddpg_tf.errors import RunWarning, UserError
from maddpg_tf.evaluation import progress
from maddpg_tf.training import scoring
from maddpg_tf.training.constants import MOST, constant_actions
from maddpg_tf.training.request import read_request

TINY = {"action_size": 1, "num_steps": 40, "num_units": 4, "eval_episodes": 1}


class Balance:
    """It pays 1 a step. Any action that differs from the last one ends the episode."""

    def __init__(self, length=None):
        self.length = length

    def reset(self):
        self.time, self.last = 0, None
        return [np.zeros(1)]

    def step(self, actions):
        self.time += 1
        falls, self.last = self.last not in (None, actions[0][0]), actions[0][0]
        return [np.zeros(1)], [1.0], self.time == self.length if self.length else falls


ENV = f"{__file__}:Balance"


@pytest.mark.slow
def test_an_evaluation_cuts_an_endless_episode_and_shows_its_progress(monkeypatch, caplog):
    monkeypatch.setattr(scoring, "SHORTEST_CUT", 100)
    monkeypatch.setattr(progress, "QUIET", 0)
    given = {"warmup_steps": 20, "batch_size": 8, "update_every": 10, "eval_episodes": 2}
    given |= {"noise_persistence": 0}
    with pytest.warns(RunWarning) as warned:
        run = maddpg_tf.train(env=ENV, eval_every=40, algorithm="maddpg", **TINY | given)
    assert any("had not ended after 100 steps" in str(each.message) for each in warned)
    assert run.log("evaluation")["return_total"].tolist() == [100]
    assert "The evaluation has played 1 of 2 episodes." in caplog.text
    # The policy, random play and the best constant have 8 episodes each, and 7 constants have 2.
    assert "closing check, which Ctrl-C skips, has played 37 of 38 episodes." in caplog.text
    assert "Episodes that had not ended after 100 steps were cut there." in caplog.text


@pytest.mark.slow
def test_a_validation_set_of_long_episodes_is_played_whole(monkeypatch):
    monkeypatch.setattr(scoring, "SHORTEST_CUT", 10)
    given = {"options": {"length": 2}, "eval_options": {"length": 150}}
    run = maddpg_tf.train(env=ENV, eval_every=40, **TINY | given)
    assert run.log("evaluation")["return_total"].tolist() == [150]


def test_training_cuts_an_endless_episode_unless_it_is_counted_in_episodes(monkeypatch):
    def ends(**length):
        with contextlib.closing(open_env(resolve(env=ENV, action_size=1, **length))) as env:
            env.reset()
            return [env.step([np.zeros(1)]).ended for _ in range(3)]

    monkeypatch.setattr(stepped, "MAX_EPISODE_LEN", 3)
    with pytest.warns(RunWarning, match="not ended after 3 steps, so it is cut"):
        assert ends(num_steps=100) == [False, False, True]
    with pytest.raises(UserError, match="--init-from"):
        ends(num_episodes=100)


@pytest.mark.parametrize("algorithm", ["maddpg", "mappo", "a3c"])
@pytest.mark.parametrize("task", [{"env": ENV}, {"scenario": "own.py"}, {"scenario": "simple"}])
def test_the_best_checkpoint_is_chosen_as_it_is_scored(task, algorithm):
    settings = resolve(eval_every=5, algorithm=algorithm, **task)
    assert settings.eval_greedy == settings.plays_greedily


def test_evaluations_that_are_added_on_restoring_play_greedily_too():
    run = Path(__file__).parents[1] / "fixtures" / "readings" / "vectors"
    assert read_request({"eval_every": 5}, Path("more"), run, True).settings.eval_greedy


def constants(*parts):
    return [action for (action,) in constant_actions([AgentSpec("a", 1, parts)])]


def test_the_constants_hold_every_choice_with_the_bounds_the_middle_and_zero():
    found = constants(Part("choice", 3), Part("box", 1, (-2.0,), (10.0,)))
    assert set(found) == {(*choice, x) for choice in np.eye(3) for x in (-2, 0, 4, 10)}
    assert len(constants(Part("choice", 9))) == len(constants(*[Part("choice", 3)] * 2)) == 9
    assert set(constants(Part("split", 2))) == {(1, 0), (0, 1), (0.5, 0.5)}


def test_many_parts_are_set_alike():
    found = constants(*[Part("choice", 2)] * 20, Part("box", 1, (0.0,), (1.0,)))
    assert (*[1, 0] * 20, 0.5) in found and len(found) == 2 * 3 < MOST
