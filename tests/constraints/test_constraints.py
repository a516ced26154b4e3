"""--at-most and --at-least."""

import itertools
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from helpers import ROOT, n_steps, weights

import maddpg_tf
from maddpg_tf import UserError
from maddpg_tf.config.constraints import Constraint
from maddpg_tf.config.resolving import resolve
from maddpg_tf.constraints.costs import CostNormaliser
from maddpg_tf.constraints.multipliers import Constraints, Multiplier
from maddpg_tf.core.agents import AgentSpec, Part
from maddpg_tf.core.episode_log import EpisodeLog
from maddpg_tf.core.keys import CORRECTION
from maddpg_tf.core.ranking import Ranking
from maddpg_tf.core.records import Builders, Checkpoint, Config
from maddpg_tf.data.replay import Replay
from maddpg_tf.data.transitions import Transition
from maddpg_tf.envs.costs import Costs
from maddpg_tf.envs.info import InfoMetrics
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.networks.stacked.layout import Layout
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.runs.migrations import todays_checkpoint
from maddpg_tf.system.stopping import Stopped
from maddpg_tf.training.constraints import about_constraint
from maddpg_tf.training.handover import Handover
from maddpg_tf.training.mixtures import best_shares, mean_weights
from maddpg_tf.training.scoring import Scorer

BUDGET = f"{ROOT}/tests/cases/over_time.py:Budget"
SERVERS = f"{ROOT}/tests/cases/limited.py:Servers"


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (Constraint("load", 3, 1), [2 - 3, 0, 6 - 3, 4 - 3]),
        (Constraint("load", 3, -1), [3 - 2, 0, 3 - 6, 3 - 4]),
        (Constraint("load_sum", 3, 1), [4, 0, 12, 8]),
        (Constraint("load_max", 5, 1), [3 - 5, 0, 7 - 3, 1]),
        (Constraint("load_min", 2, -1), [2 - 1, 0, 0, 1]),
        (Constraint("load_final", 3, 1), [0, 0, 0, 4 - 3]),
    ],
)
def test_each_steps_cost(limit, expected):
    metrics = InfoMetrics(["a", "b"], print)
    costs = Costs([limit], metrics)
    for _ in range(2):
        costs.begin_episode()
        found = []
        for step, loads in enumerate([(1, 3), (), (5, 7), (0, 8)]):
            metrics.add({agent: {"load": x} for agent, x in zip("ab", loads, strict=False)})
            found += costs.of_step(is_last=step == 3)
        metrics.close_episode()
        assert found == expected


def test_costs_add_up_over_the_steps_of_a_target():
    shapes = dict.fromkeys(("obs", "action"), (1, 1))
    shapes |= dict.fromkeys(("reward", "discount", "present", "cost"), (1,))
    replay, x, ones = Replay(1, 9, shapes), tf.zeros([3, 1, 1, 1]), tf.ones([3, 1, 1])
    steps = Transition(x, x, ones, ones, ones, x, cost=ones * [[[1.0]], [[2.0]], [[4.0]]])
    replay.add(steps, tf.constant([[False], [False], [True]]))
    batch = n_steps(
        replay,
        tf.constant([0, 1]),
        3,
        0.5,
    )
    assert np.ravel(batch.cost).tolist() == [1 + 1 + 1, 2 + 2]
    assert np.ravel(batch.horizon).tolist() == [1.75, 1.5]


def controlled(excess_at, pace=0.3, limit=1.0):
    """The excesses of a policy that follows λ with a lag."""
    multiplier, price, excesses = Multiplier(Constraint("x", limit, 1)), 1.0, []
    for left in np.linspace(1, 0, 200, endpoint=False):
        price += pace * (multiplier.value - price)
        excesses.append(excess_at(price))
        multiplier.move(excesses[-1], left)
    return np.array(excesses), multiplier.value


@pytest.mark.parametrize(("right", "pace"), [(0.03, 0.1), (10, 0.5)])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_multiplier_settles_in_any_units(unit, right, pace):
    excesses, value = controlled(lambda price: unit * (right / price - 1), pace, unit)
    assert np.abs(excesses[-10:]).max() < 0.05 * unit
    assert value == pytest.approx(right, rel=0.2)


def test_a_limit_that_does_not_bind_costs_nothing_and_one_out_of_reach_is_bounded():
    assert controlled(lambda _: -1.0)[1] == 0
    assert 40 < controlled(lambda _: 1.0)[1] < 100


def test_the_multiplier_gets_far_enough_in_a_run_of_few_episodes():
    multiplier = Multiplier(Constraint("x", 1, 1))
    for remaining in np.linspace(1, 0, 25, endpoint=False):
        multiplier.move(excess := 2 / multiplier.value - 1, remaining, due=8)
    assert excess < 1  # with steps as for 200 moves, it ends at 3


def test_the_multiplier_waits_while_the_excess_falls_by_itself():
    falling = iter(0.5 ** np.arange(200))
    multiplier = Multiplier(Constraint("x", 1, 1))
    for left in np.linspace(1, 0.75, 50):
        multiplier.move(next(falling), left)
    assert multiplier.value < 1


def test_the_best_evaluation_keeps_the_limits_or_comes_nearest():
    ranking = Ranking("return_total", 1, [Constraint("power", 2, 1), Constraint("rate", 10, -1)])
    from_best = [(2, 2, 10), (1, 0, 50), (3, 2, 9), (9, 3, 10), (9, np.nan, 10)]
    merits = [
        ranking.merit({"return_total": x, "power": power, "rate": rate})
        for x, power, rate in from_best
    ]
    assert all(a > b for a, b in zip(merits, merits[1:], strict=False))


def test_the_closing_check_warns_of_a_limit_that_is_not_kept(recwarn):
    def line(*values):
        return about_constraint(Constraint("rate", 10, -1), {"rate": np.array(values)})

    assert "is kept: 11" in line(10.0, 12.0) and not recwarn
    with pytest.warns(Warning, match="may not keep a limit"):
        assert "within the noise" in line(7.0, 12.0)
    with pytest.warns(Warning, match="does not keep a limit"):
        assert "rate at least 10 is broken" in line(7.0, 7.1, 7.2)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--at-most power", "--at-most takes NAME=VALUE"),
        ("--at-most power=low", "a metric and a number"),
        ("--at-most power=NaN", "a metric and a number"),
        ("--at-most powr=1", "Did you mean 'power'"),
        ("--at-most power=1 --at-least power=2", "must be under"),
        ("--at-most power=1 --algorithm a3c", "not a setting of --algorithm a3c"),
        ("--at-most power=1 --eval-every 5 --no-eval-greedy", "Give --eval-greedy"),
    ],
)
def test_refusals(cli, flags, message):
    status, _, error = cli("train", "--env", BUDGET, *flags.split())
    assert status and message in error


def test_a_built_in_scenario_is_refused():
    with pytest.raises(UserError, match="your own environment"):
        resolve(scenario="simple_spread", at_most={"collisions": 1})


@pytest.mark.slow
@pytest.mark.parametrize(("algorithm", "steps"), [("matd3", 9_000), ("mappo", 30_000)])
def test_a_limit_is_learned_and_the_best_checkpoint_keeps_it(algorithm, steps):
    """Without the limit, the best is to do no work. Working at random costs 0.04."""
    given = {"algorithm": algorithm, "num_steps": steps, "eval_every": steps // 10}
    run = maddpg_tf.train(env=SERVERS, at_least={"work": 1e6}, eval_episodes=10, **given)
    last, logged = run.evaluate(30), run.log("evaluation")
    assert last["work"] == pytest.approx(1e6, rel=0.2) and last["return_total"] > -0.03
    merits = [*zip(np.minimum(logged["work"], 1e6), logged["return_total"], strict=True)]
    best = max((run.path / "best" / "checkpoints").iterdir())
    assert int(best.stem) == logged["steps"][merits.index(max(merits))]


@pytest.mark.slow
def test_a_limit_out_of_reach_is_reported_and_its_state_is_restored():
    given = {"env": BUDGET, "algorithm": "mappo", "eval_every": 1000, "eval_episodes": 2}
    with pytest.warns(Warning) as warned:
        run = maddpg_tf.train(at_least={"power": 5}, num_steps=2000, save_dir="a", **given)
        before = weights(run)
        after = weights(maddpg_tf.train(save_dir="a", restore=True, num_steps=2001))
    said = " ".join(str(each.message) for each in warned)
    assert "power at least 5 is broken" in said and "No evaluation in training kept" in said
    ours = [name for name in before if name.startswith("limit_0/")]
    assert len(ours) > 10 and all(np.array_equal(before[name], after[name]) for name in ours)


class Meter:
    """Its power is the action, and its reward is the same whatever that is."""

    def reset(self):
        self.time = 0
        return np.zeros((1, 1))

    def step(self, actions):
        self.time, power = self.time + 1, float(np.ravel(actions)[0])
        return np.full((1, 1), power), [1.0], self.time == 5, {"noise": abs(power)}


def test_the_logs_leave_out_the_greedy_episodes():
    """A new actor's greedy action is about 0, and every fourth episode plays it."""
    given = {"env": Meter, "action_size": 1, "num_episodes": 8, "save_rate": 1}
    with pytest.warns(Warning, match="before its first update"):
        run = maddpg_tf.train(at_most={"noise": 9}, **given)
    assert np.isnan(run.rewards["return_total"]).tolist() == [False, False, False, True] * 2
    metrics = run.log("metrics")
    assert metrics["episode"].tolist() == [1, 2, 3, 5, 6, 7] and metrics["noise"].min() > 0.02


def handover_of(loop, scores, monkeypatch):
    """In the place of playing, it asks `scores` about the weights."""
    monkeypatch.setattr(Trained, "policies", lambda trained: trained.arrays)
    handover = Handover(loop, None, Checkpoint({}, {}))
    handover._play = scores
    return handover


def handed_over(monkeypatch, powers, multiplier=1.0):
    """A policy's weights are its powers, each with a limit of 1, and it earns their roots.

    It returns the weights that are chosen among those of the given steps, and how many played.
    """
    names = [f"power_{k}" for k in range(len(powers[100]))]
    settings = resolve(env="x", at_most=dict.fromkeys(names, 1.0), num_episodes=100)
    config = Config(settings, (AgentSpec("a", 1, (Part("box", 1, (0,), (1,)),)),))
    log, played = EpisodeLog(config.agents, 1, settings), []
    constraints = SimpleNamespace(values=np.full(len(names), multiplier))

    def state():
        return {"agent_0/actor/0": np.array(powers[log.steps])}

    def scores(arrays, count):
        played.append(own := arrays["agent_0/actor/0"])
        return dict(zip([*names, "return_total"], np.c_[[*own, np.sqrt(own).sum()]], strict=True))

    loop = SimpleNamespace(config=config, log=log, weights=state, constraints=constraints)
    handover = handover_of(loop, scores, monkeypatch)
    for steps in powers:
        log.steps = log.episodes = steps
        handover.watch()
    handover.choose(Trained("", config, loop.weights(), Builders()))
    return handover.chosen["agent_0/actor/0"], len(played)


@pytest.mark.parametrize(
    ("powers", "plays"),
    [
        ({60: [0.1], 80: [0.9], 95: [1.2], 100: [1.1]}, 4),  # the last is outside
        ({60: [0.1], 80: [0.9], 95: [1.1], 100: [0.8]}, 3),  # or far inside
        ({80: [0.9, 0.9], 95: [1.1, 0.8], 100: [0.8, 1.1]}, 3),  # each breaks one limit
        ({80: [1.2], 95: [1.1], 100: [1.01]}, 4),  # all are outside
    ],
)
def test_a_run_hands_over_a_mean_of_its_policies_that_is_just_inside(monkeypatch, powers, plays):
    chosen, played = handed_over(monkeypatch, powers)
    assert 0.98 < chosen.max() <= 1 and played == plays


def test_a_limit_that_does_not_bind_costs_no_more_episodes(monkeypatch):
    assert handed_over(monkeypatch, {95: [0.9], 100: [0.5]}, multiplier=0) == (0.5, 1)


def test_the_best_mixture_leaves_out_a_policy_whose_cost_is_infinite_and_has_no_units():
    ranking = Ranking("gain", 1, resolve(env="x", at_least={"work": 3e-9}).constraints)
    rows = [(1e9, 4e-9), (2e9, 2e-9), (3e9, -np.inf), (1e9, 2e-9)]
    scores = [{"gain": np.array([gain]), "work": np.array([work])} for gain, work in rows]
    assert best_shares(scores, ranking) == pytest.approx([0.55, 0.45, 0, 0])
    assert not best_shares(scores[1:], ranking).any()


def test_a_mean_of_weights_leaves_adams_moments_alone():
    first, second = (
        dict.fromkeys(("agent_0/actor/0", "agent_0/actor_adam_variance/0"), np.full(2, x, "f"))
        for x in (1, 21)
    )
    mean = mean_weights([first, second], np.array([1.1, -0.1]))
    assert [each.tolist() for each in mean.values()] == [[-1, -1], [1, 1]]


def test_the_multipliers_of_release_0_2_are_restored():
    layout = Layout(
        [AgentSpec("a", 1, (Part("choice", 2, (0,)),))], resolve(env="x", at_most={"p": 1})
    )
    constraints = Constraints(layout)
    old = {
        k: v for k, v in constraints.state().items() if not re.search("moves|controller|reward", k)
    }
    old |= {"agent_0/actor/0": np.zeros(1), "limits/counts": np.array([0.5, 17.0])}
    old["limit_0/multiplier"] = np.array([0.1, np.log(3), 0.7, 5.0, -1.0, 2.0])
    constraints.load(todays_checkpoint(Checkpoint(old, {"format": 4})).arrays)
    [multiplier] = constraints.multipliers.values()
    assert (constraints.moves, multiplier.worst, multiplier.excesses.tolist()) == (17, 5, [-1, 2])
    assert multiplier.value == pytest.approx(3, abs=0.01)


def test_the_scale_of_costs_stays_once_they_have_varied():
    agent = AgentSpec("a", 1, (Part("choice", 2, (0,)),))
    layout = Layout([agent], resolve(env="x", at_most={"p": 1}, critic_clock=False))
    normaliser, ones = CostNormaliser(layout), np.ones((5000, 1, 1), "f")
    for cost in (0, 2, 50):  # the first two have a mean square of 2
        normaliser.add(Transition(None, None, ones, None, ones, None, cost=cost * ones))
    assert normaliser(
        Transition(*[None] * 6, cost=tf.constant([[[2**0.5]]]))
    ).numpy() == pytest.approx(1)


def test_a_correction_that_breaks_a_limit_is_scaled_back(monkeypatch):
    settings = resolve(env="x", at_most={"power": 0.5}, base_policy="x.py:rule")
    config = Config(settings, (AgentSpec("a", 1, (Part("box", 1, (0,), (1,)),)),))
    loop = SimpleNamespace(config=config, log=EpisodeLog(config.agents, 1, settings))
    loop.constraints = Constraints(Layout(config.agents, settings))
    trained = Trained("", config, {CORRECTION: np.array(1.0)}, Builders())

    def scores(arrays, count):
        return dict.fromkeys(("power", "return_total"), np.full(2, arrays[CORRECTION]))

    handover = handover_of(loop, scores, monkeypatch)
    handover.choose(trained)
    assert handover.chosen == {CORRECTION: 0.4}


def test_a_run_that_is_stopped_near_its_end_still_hands_over_an_earlier_policy(monkeypatch):
    """Here each policy is noisier than the one before, and all break the limit."""
    given = {"env": Meter, "action_size": 1, "num_episodes": 20, "save_rate": 1, "num_units": 4}
    given |= {"algorithm": "ippo", "update_every": 5, "epochs": 1, "minibatches": 1}
    given |= {"at_most": {"noise": -1}, "save_dir": "run"}
    folder, noises = RunFolder(Path("run")), itertools.count(100, -1)  # the latest plays first

    def reserve():
        arrays = folder.checkpoints.load(with_replay=True).arrays
        actor = r"reserve/(\d+)/agent_0/actor/0"
        return {int(found[1]): x for k, x in arrays.items() if (found := re.fullmatch(actor, k))}

    monkeypatch.setattr("maddpg_tf.training.run.closing_check", lambda *_: [])
    maddpg_tf.train(on_row=lambda row: row["episode"] == 17, **given)
    earliest = reserve()[60]
    assert list(reserve()) == [60, 70, 80, 85]

    monkeypatch.setattr(Scorer, "__call__", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(Stopped):
        maddpg_tf.train(restore=True, **given)
    assert list(reserve()) == [60, 70, 80, 85, 90, 95] and not folder.finished

    def scores(*_):
        return dict.fromkeys(("noise", "return_total"), np.full(2, next(noises), float))

    monkeypatch.setattr(Scorer, "__call__", scores)
    run = maddpg_tf.train(restore=True, **given)
    assert np.array_equal(weights(run)["agent_0/actor/0"], earliest)
    assert folder.finished and not reserve()


@pytest.mark.parametrize("due", ["handover_due", "evaluation_due", "nothing_due"])
def test_a_run_at_its_last_step_has_yet_to_choose_unless_it_had_finished(due):
    settings = resolve(env="module:Task", at_most={"power": 1}, num_episodes=100)
    config = Config(settings, (AgentSpec("a", 1, (Part("box", 1, (0,), (1,)),)),))
    loop = SimpleNamespace(config=config, log=EpisodeLog(config.agents, 1, settings))
    loop.log.episodes = 100
    resumed = Checkpoint({}, {"log": loop.log.state(), due: True})
    assert Handover(loop, None, resumed).is_due == (due != "nothing_due")
