"""--init-from FILE.py:RULE and --baseline."""

import re

import keras
import numpy as np
import pytest
from cases.ruled import Radios, best, rough
from helpers import ROOT

import maddpg_tf
from maddpg_tf import UserError
from maddpg_tf.acting.distributions import Distribution
from maddpg_tf.acting.heads import Heads
from maddpg_tf.core.agents import AgentSpec, Part

FILE = f"{ROOT}/tests/cases/ruled.py"
RADIOS = f"{FILE}:Radios"


def test_a_correction_moves_an_amount_and_keeps_or_replaces_a_choice():
    parts = Part("choice", 3, (0,)), Part("box", 2, (0, 0), (10, 4)), Part("split", 2)
    heads = Heads.of([AgentSpec("a", 1, parts)], "diamond", residual=0.5)
    base = np.float32([0, 0, 1, 9, 2, 0.25, 0.75])[None, :, None]

    def played(*logits):
        action = Distribution(heads, np.float32(logits)[None, :, None]).mode()
        return np.ravel(heads.corrected(base, heads.to_environment(action)))

    assert played(1, 0, 0, 0, 0, 0, 99, 0, 0) == pytest.approx(np.ravel(base))
    # 9 + 2.5 is clipped, 2 - 1 is not, and half of the whole keeps the rule's shares.
    assert played(0, 1, 0, 0, 99, -99, 0, 0, -99) == pytest.approx([1, 0, 0, 10, 1, 0.625, 0.375])


def test_a_mask_never_forbids_following_the_rule():
    heads = Heads.of([AgentSpec("a", 2, (Part("choice", 2, (0,)),), mask=0)], "diamond", (), 0.5)
    logits = np.ravel(heads.masked(np.zeros((1, 3, 1), "f"), np.float32([[[0], [1]]])))
    assert logits == pytest.approx([1.5 + np.log(2), -1e9, 0])


def test_a_run_begins_as_its_rule_and_shows_it(cli):
    flags = "--num-steps", 100, "--save-rate", 50, "--save-dir", "run"
    _, output, _ = cli("train", "--env", RADIOS, "--init-from", f"{FILE}:rough", *flags)
    run = maddpg_tf.load("run")
    assert run.evaluate(5)["return_total"] == run.evaluate(5, good=rough)["return_total"]
    shown = float(re.search(r"steps 50 .* \(rough (\S+)\)", output)[1])
    assert shown == pytest.approx(20 * 0.25, abs=2.5)
    assert "The agents draw with rough" in output


def test_a_run_that_loses_to_its_baseline_says_so(cli):
    flags = "--baseline", f"{FILE}:best", "--num-steps", 100
    _, output, error = cli("train", "--env", RADIOS, *flags)
    ours, gap = re.search(r"lose to best: .* is (\S+) against 20.* is (\S+) \(95%", output).groups()
    assert float(gap) == pytest.approx(float(ours) - 20, abs=0.11) and "--init-from" in error


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"scenario": "simple", "init_from": f"{FILE}:rough"}, "only in your own environment"),
        ({"env": RADIOS, "init_from": f"{FILE}:rugh"}, "rugh"),
        ({"env": RADIOS, "init_from": f"{FILE}:rough", "algorithm": "a3c"}, "--algorithm a3c"),
        ({"env": RADIOS, "init_from": lambda obs: 7}, "returned 7"),
    ],
)
def test_refusals(given, message, tmp_path):
    with pytest.raises(UserError, match=message):
        maddpg_tf.train(num_steps=10, **given)
    assert not list(tmp_path.glob("runs/*"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "rule", "more"),
    [("maddpg", "rough", {}), ("mappo", "rough_team", {"num_envs": 2, "history": 1})],
)
def test_a_rule_is_corrected_and_restore_act_and_export_agree(algorithm, rule, more):
    given = {"algorithm": algorithm, "init_from": f"{FILE}:{rule}", "save_rate": 1000} | more
    maddpg_tf.train(env=RADIOS, num_steps=8000, save_dir="run", on_row=lambda _: True, **given)
    run = maddpg_tf.train(save_dir="run", restore=True)
    assert run.evaluate(20)["return_total"] > 15  # the rule has 5, and the best 20

    actor, env = keras.saving.load_model(run.export()[0]), Radios()
    for _ in range(10):
        obs = env.reset()
        memory = [np.zeros((1, x.shape[1])) for x in actor.inputs[1:-1]]
        channel, power, *_ = actor.predict_on_batch(
            [obs[0][None], *memory, np.hstack(rough(obs[0]))[None]]
        )
        action = run.act(obs, first=True, env=env)[0]
        assert (int(channel[0, 0]), power[0]) == (action[0], pytest.approx(action[1], abs=1e-4))
    if rule == "rough_team":
        with pytest.raises(UserError, match="give act.. env="):
            run.act(obs)


@pytest.mark.slow
def test_a_rule_that_the_agents_only_spoil_is_handed_over_as_it_is():
    with pytest.warns(Warning, match="hands over the rule itself"):
        run = maddpg_tf.train(env=RADIOS, init_from=best, num_steps=1500, save_dir="run")
    assert run.evaluate(5)["return_total"] == pytest.approx(20)
    with pytest.raises(UserError, match="as base_policy="):
        maddpg_tf.load("run").evaluate(1)
    again = maddpg_tf.train(load_dir="run", save_dir="copy", restore=True, base_policy=best)
    assert again.evaluate(5)["return_total"] == pytest.approx(20)
    again = maddpg_tf.load("run", base_policy=best)
    assert again.act([[0.5], [-0.5]]) == [(3, pytest.approx([6])), (1, pytest.approx([4]))]
