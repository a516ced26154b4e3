"""Whatever reads an environment's `info` is held to one plain loop, on generated environments."""

import contextlib
import math
import random
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium import spaces

import maddpg_tf
from maddpg_tf.config.constraints import Constraint
from maddpg_tf.config.resolving import resolve
from maddpg_tf.core.episode_log import EpisodeLog, Played
from maddpg_tf.core.metrics import ENDINGS, excess_in
from maddpg_tf.core.ranking import Ranking
from maddpg_tf.envs.info import InfoMetrics
from maddpg_tf.envs.loading.opening import open_env
from maddpg_tf.errors import RunWarning, UserError
from maddpg_tf.evaluation.episodes import play
from maddpg_tf.figures.canvas import Look
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.labels import Labels
from maddpg_tf.figures.traces import Trace, draw_traces
from maddpg_tf.training.constants import Constant
from maddpg_tf.training.constraints import about_constraint, check_constrained

pytestmark = pytest.mark.filterwarnings("ignore:In info, .* is sometimes NaN")

INF, NAN = math.inf, math.nan
AGENTS, EPISODES = range(3), 4
# Each agent's own; one for all; one that every agent repeats; and an array with an entry for each.
NAMES = ("own", "top", "grid", "row")
PERCENTILES = {f"{name}_p{x}": (name, x) for name in NAMES for x in (0, 12.5, 50, 95, 100)}
CASES = [{"number": k} for k in range(EPISODES)]


class Step(NamedTuple):
    joined: list[int]  # by the end of this step
    done: list[int]  # likewise
    before: list[int]  # in the game before it
    listed: list[int]  # have an entry in what it returns
    rewards: list[float]
    numbers: dict[str, dict[int | None, float]]


def script(seed, number):
    """An episode. With an even seed, the environment pads for agents that are not in the game."""
    rng, rare = random.Random(f"{seed} {number}"), random.Random(seed).choice([0, 0, 0.04, 0.4])
    length, often = rng.randint(1, 6), {name: rng.choice([0, 0.4, 1, 1]) for name in NAMES}
    joins = [0, *(rng.choice([0, 0, rng.randrange(length)]) for _ in AGENTS[1:])]
    ends = [length, *(rng.randint(start + 1, length) for start in joins[1:])]

    def value():
        return rng.choice([INF, -INF, NAN]) if rng.random() < rare else float(rng.randint(-2, 3))

    steps = []
    for t in range(1, length + 1):
        listed = [i for i in AGENTS if seed % 2 == 0 or joins[i] <= t <= ends[i]]
        numbers = {
            "top": {None: value()},
            "grid": dict.fromkeys(listed, value()),
            "row": {i: value() for i in AGENTS},
        }
        numbers = {name: x for name, x in numbers.items() if rng.random() < often[name]}
        numbers["own"] = {i: value() for i in listed if rng.random() < often["own"]}
        joined, done = ([i for i in AGENTS if when[i] <= t] for when in (joins, ends))
        before = [i for i in AGENTS if joins[i] < t <= ends[i]]
        rewards = [float(rng.randint(1, 9)) for _ in AGENTS]
        steps.append(Step(joined, done, before, listed, rewards, numbers))
    return steps, [i for i in AGENTS if not joins[i]]


class Generated:
    possible_agents = ["a", "b", "c"]
    observation_spaces = dict.fromkeys(possible_agents, spaces.Box(0, 9, (1,)))
    action_spaces = dict.fromkeys(possible_agents, spaces.Box(0, 1, (1,)))

    def __init__(self, script_seed=0):
        self.script_seed, self.resets = script_seed, 0

    def reset(self, seed=None, options=None):
        self.resets += 1
        number = options["number"] if options else self.resets % EPISODES
        steps, first = script(self.script_seed, number)
        self.steps = iter(steps)
        return self._each(first, lambda _: np.zeros(1)), {}

    def step(self, actions):
        step = next(self.steps)
        own = {name: step.numbers.get(name, {}) for name in ("own", "grid")}
        info = self._each(step.listed, lambda i: {k: x[i] for k, x in own.items() if i in x})
        if "top" in step.numbers:
            info["top"] = np.float32(step.numbers["top"][None])
        if "row" in step.numbers:
            info["row"] = np.array([*step.numbers["row"].values()])
        seen = self._each({*step.joined} & {*step.listed}, lambda _: np.ones(1))
        done = self._each(step.listed, step.done.__contains__)
        return seen, self._each(step.listed, step.rewards.__getitem__), done, False, info

    def _each(self, agents, value):
        return {self.possible_agents[i]: value(i) for i in agents}


# The reference: the manual's section on metrics, in plain Python.


def reports_of(steps, name):
    """(step, agent, value) for each report that counts."""
    reports, have_differed = [], name == "row"
    for t, step in enumerate(steps):
        given = step.numbers.get(name, {})
        if name in ("top", "grid"):
            reports += [(t, None, value) for value in list(given.values())[:1]]
            continue
        if given and (len({*map(str, given.values())}) > 1 or len(given) < len(step.listed)):
            have_differed = True
        for i, value in given.items():
            is_in_game = i in step.before or (i in step.joined and i not in step.done)
            is_first = not any(agent == i and not math.isnan(x) for _, agent, x in reports)
            if is_in_game or not have_differed or (i in step.done and is_first):
                reports.append((t, i, value))
    return reports


def added(values):
    return INF if INF in values else sum(values)


def reference(steps):
    row = {f"return_agent_{i}": sum(x.rewards[i] for x in steps if i in x.before) for i in AGENTS}
    for name in NAMES:
        reports = reports_of(steps, name)
        numbers = [(agent, value) for _, agent, value in reports if not math.isnan(value)]
        values, last = [value for _, value in numbers], list(dict(numbers).values())
        row |= {f"{name}_sum": added(values), f"{name}_nans": len(reports) - len(values)}
        row |= {name + ending: NAN for ending in ("", "_max", "_min", "_final")}
        if values:
            row |= {name: added(values) / len(values), f"{name}_final": added(last) / len(last)}
            row |= {f"{name}_max": max(values), f"{name}_min": min(values)}
    return row


def percentile(steps, name, percent):
    values = sorted(value for _, _, value in reports_of(steps, name) if not math.isnan(value))
    enough = (x for x in values if 100 * sum(y <= x for y in values) >= percent * len(values))
    return next(enough, NAN)


def episodes_of(seed):
    return [reference(script(seed, number)[0]) for number in range(EPISODES)]


def mean_of(rows):
    known = {name: [row[name] for row in rows if not math.isnan(row[name])] for name in rows[0]}
    return {name: sum(x) / len(x) if x else NAN for name, x in known.items()}


def assert_agrees(found, expected):
    """A name that an environment has never reported may be missing."""
    usual = {name: 0 if name.endswith(("_sum", "_nans")) else NAN for name in expected}
    found = {name: found.get(name, usual[name]) for name in expected}
    assert found == pytest.approx(expected, nan_ok=True)


ENV = f"{__file__}:Generated"


def opened(seed, **given):
    settings = resolve(env=ENV, options={"script_seed": seed}, shared_info="grid", **given)
    return contextlib.closing(open_env(settings))


def stepped(env, number):
    env.reset(0, CASES[number])
    outcomes = [env.step(np.zeros((3, 1)))]
    while not outcomes[-1].ended:
        outcomes.append(env.step(np.zeros((3, 1))))
    return outcomes


def scored(env):
    return play(env, [Constant([0.0])] * 3, EPISODES, 0, True, CASES)


def check_scores_and_recordings(seed):
    with opened(seed) as env:
        scores, recording = scored(env).scores(PERCENTILES), scored(env).record()
    for k, expected in enumerate(episodes_of(seed)):
        expected |= {key: percentile(script(seed, k)[0], *x) for key, x in PERCENTILES.items()}
        assert_agrees({name: values[k] for name, values in scores.items()}, expected)
        returns = [expected[f"return_agent_{i}"] for i in AGENTS]
        assert np.nansum(recording["reward"][k], 0).tolist() == returns
        for name in ("own", "row"):
            drawn = np.full(recording["reward"][k].shape, NAN)
            for t, i, value in reports_of(script(seed, k)[0], name):
                drawn[t, i] = value
            found = recording.get(f"info_{name}", NAN * recording["reward"])[k]
            np.testing.assert_array_equal(found, drawn)


def check_logs(seed):
    """Each episode is played in a copy of its own, which has not met the others' keys."""
    rows, log = [], None
    for number in range(EPISODES):
        with opened(seed, num_episodes=EPISODES, save_rate=EPISODES) as env:
            outcomes = stepped(env, number)
        log = log or EpisodeLog(env.agents, 1, env.settings)
        reward, ended = (np.array([[x[k]] for x in outcomes]) for k in (0, 2))
        with np.errstate(invalid="ignore"):
            rows += log.add(Played(reward, ended, [outcomes[-1].metrics]))
    [row] = rows
    assert_agrees(row["rewards"] | row.get("metrics", {}), mean_of(episodes_of(seed)))


def check_constraints(seed):
    name, sign = NAMES[seed // 2 % 4], 1 if seed % 3 else -1
    constraints = {name + ending: 0.5 for ending in ENDINGS}
    with opened(seed, **{"at_most" if sign > 0 else "at_least": constraints}) as env:
        played = [stepped(env, number) for number in range(EPISODES)]
        scores = scored(env).scores()
    for k, limit in enumerate(env.settings.constraints):
        excesses = []
        for number, (outcomes, row) in enumerate(zip(played, episodes_of(seed), strict=True)):
            value, costs = row[limit.metric], [outcome.cost[k] for outcome in outcomes]
            excess = INF if row[f"{name}_nans"] or math.isinf(value) else sign * (value - 0.5)
            assert excess_in(outcomes[-1].metrics, limit) == pytest.approx(excess, nan_ok=True)
            assert all(cost > -INF for cost in costs)  # and so not NaN
            if excess == INF or math.isnan(excess):
                expected = INF if excess == INF else 0
            elif limit.metric == name:
                reports = reports_of(script(seed, number)[0], name)
                expected = excess * len(reports) / (3 if name in ("own", "row") else 1)
            else:
                expected = sign * value if limit.metric.endswith("_sum") else excess
            assert sum(costs) == pytest.approx(expected)
            excesses += [] if math.isnan(excess) else [excess]
        is_kept = bool(excesses) and sum(excesses) <= 1e-12
        if abs(sum(excesses)) > 1e-12 or not excesses:  # on the limit itself, rounding decides
            assert (" is kept" in about_constraint(limit, scores)) == is_kept
            row = scored(env).summary(scores)
            assert (Ranking("return_total", 1, [limit]).excess(row) == 0) == is_kept


@pytest.mark.filterwarnings("ignore::maddpg_tf.errors.RunWarning")
@pytest.mark.parametrize("check", [check_scores_and_recordings, check_logs, check_constraints])
@pytest.mark.parametrize(
    "seeds", [range(8), pytest.param(range(8, 100), marks=pytest.mark.slow)], ids=str
)
def test_generated_environments_agree_with_the_reference(check, seeds):
    for seed in seeds:
        print("seed", seed)
        check(seed)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::maddpg_tf.errors.RunWarning")
@pytest.mark.parametrize("seed", [2])
def test_a_run_agrees_with_the_reference_from_its_logs_to_its_figures(seed):
    given = {"options": {"script_seed": seed}, "num_episodes": EPISODES, "save_rate": EPISODES}
    run = maddpg_tf.train(env=ENV, num_units=4, **given)
    assert run.settings.shared_info == "grid"
    expected = mean_of(episodes_of(seed))
    assert_agrees({k: x[0] for k, x in (run.rewards | run.log("metrics")).items()}, expected)
    assert_agrees(run.evaluate(cases=CASES), expected)
    names = [name for name, x in expected.items() if not (math.isnan(x) or "_nans" in name)]
    summary = maddpg_tf.compare([run, "random"], columns=names, cases=CASES).summary
    for _, rows in summary.groupby("method"):
        assert_agrees(rows.set_index("metric")["mean"].to_dict(), {k: expected[k] for k in names})
    number = next(k for k, row in enumerate(episodes_of(seed)) if row["top_sum"])
    [line] = maddpg_tf.trace(run, columns=["top"], cases=[CASES[number]]).axes[0].lines
    drawn = {t: y for t, y in line.get_xydata()[:-1].tolist() if math.isfinite(y)}
    reports = reports_of(script(seed, number)[0], "top")
    assert drawn == {t: value for t, _, value in reports if math.isfinite(value)}


# Numbers that can be checked by eye.


def over_an_episode(*steps, agents="abc", shared=()):
    """A step is an info, or a pair of that and the agents that are out of the game."""
    metrics = InfoMetrics(agents, print, shared)
    for step in steps:
        metrics.add(*step if isinstance(step, tuple) else [step])
    return metrics.close_episode(), metrics.repeats


def each(name, *values):
    return {agent: {name: x} for agent, x in zip("abc", values, strict=False) if x is not None}


def test_agents_that_leave_keep_their_last_value_and_every_report_weighs_the_same():
    row, _ = over_an_episode(
        each("won", 1, 0, 0), each("won", None, 1, 0), each("won", None, None, 0)
    )
    assert (row["won_final"], row["won"]) == (2 / 3, 2 / 6)


def test_a_percentile_is_a_report_unless_the_environment_has_that_name():
    metrics = InfoMetrics("a", print)
    for delay in range(100, 0, -1):
        metrics.add({"delay": delay, "delay_p50": -1})
    row = metrics.close_episode()
    row |= metrics.percentiles(["delay_p7", "delay_p50", "delay_p99.5", "delay_p101"])
    assert (row["delay_p7"], row["delay_p50"], row["delay_p99.5"]) == (7, -1, 100)
    assert "delay_p101" not in row
    assert Labels(None, row).axis("delay_p7") == "delay (episode's percentile 7)"
    check_constrained(["delay_p50"], ["delay", "delay_p50"])
    with pytest.raises(UserError, match="cannot hold a limit on delay_p95: a percentile"):
        check_constrained(["delay_p95"], ["delay", "delay_p50"])


def test_what_stays_in_the_info_of_an_agent_that_is_done_is_left_out():
    row, _ = over_an_episode(each("crash", 1, 0), *[(each("crash", 1, 0), [0])] * 8)
    assert row["crash_sum"] == 1
    row, _ = over_an_episode(each("won", 0, 0), (each("won", 1, 1), [0]))  # the team's
    assert row["won_final"] == 1


def test_an_infinite_value_counts_and_a_nan_is_counted():
    with pytest.warns(RunWarning, match="delay_nans counts those"):
        row, _ = over_an_episode({"delay": 0.5}, {"delay": INF}, {"delay": np.float32("nan")})
    assert (row["delay_max"], row["delay_min"], row["delay_nans"]) == (INF, 0.5, 1)
    with pytest.warns(RunWarning, match="is broken: that metric is infinite in 1 of 2"):
        about_constraint(Constraint("delay", 1.5, 1), {"delay": np.array([-INF, 9.0])})


@pytest.mark.parametrize(
    ("steps", "shared"),
    [
        ([each("x", 1, 1), each("x", 2, 2)], "x"),
        ([each("x", 5, 5), {}], "x"),
        ([each("x", 1, 1), each("x", 2, 3)], None),
        ([each("x", 1, 1), each("x", 2) | {"b": {}}], None),
        ([each("x", 0, 0), each("x", 0, 0)], None),
        ([{"x": [1, 1, 1]}, {"x": [2, 2, 2]}], None),
        ([each("x", 1) | {"b": {}}, (each("x", 2) | {"b": {}}, [0])], "x"),
        ([each("x", 1) | {"b": {}}, (each("x", 1) | {"b": {}}, [0])], None),
    ],
)
def test_which_numbers_random_play_shows_to_be_shared(steps, shared):
    assert over_an_episode(*steps)[1].shared_info(resolve(env=ENV)) == shared


def test_a_limit_on_a_sum_that_may_be_shared_is_refused_until_the_user_says_which():
    row, repeats = over_an_episode(each("fee", 2, 2), each("fee", 2, 2), shared=["fee"])
    assert row["fee_sum"] == 4
    _, repeats = over_an_episode(each("fee", 2, 2), each("fee", 2, 2))
    with pytest.raises(UserError, match=r"--shared-info fee, .* --shared-info none"):
        repeats.shared_info(resolve(env=ENV, at_most={"fee_sum": 5}))
    told = resolve(env=ENV, at_most={"fee_sum": 5}, shared_info="none")
    assert repeats.shared_info(told) == "none" and not told.shared_names
    with pytest.raises(UserError, match="Did you mean 'fee'"):
        repeats.shared_info(resolve(env=ENV, shared_info="fees"))


def test_a_trace_marks_infinite_values_and_leaves_a_gap_where_a_key_is_absent():
    delays = np.reshape([0.5, NAN, 2.0, INF], (1, 4, 1))
    trace = Trace(Setting("rule"), {"agents": np.array(["a"]), "info_delay": delays})
    [axes] = draw_traces([trace], ["delay"], [], Look()).axes
    np.testing.assert_array_equal(axes.lines[0].get_ydata()[:3], [0.5, NAN, 2])
    assert axes.collections[0].get_offsets().tolist() == [[3.5, 1]] and axes.get_xlim() == (0, 4)


class Fined:
    """Only an action far from 0 is fined, so an untrained greedy actor is not."""

    def reset(self):
        return [np.zeros(1)]

    def step(self, actions):
        return [np.zeros(1)], 0.0, True, {"fine": 1.0} if abs(actions[0][0]) > 0.9 else {}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::maddpg_tf.errors.RunWarning")
def test_a_policy_without_fines_has_a_sum_of_0_and_its_run_is_carried_on():
    given = {"action_size": 1, "eval_every": 50, "best_by": "min:fine_sum", "num_units": 4}
    run = maddpg_tf.train(env=f"{__file__}:Fined", num_steps=50, **given)
    run = maddpg_tf.train(restore=True, load_dir=run.path, num_steps=100)
    assert run.log("evaluation")["fine_sum"].tolist() == [0, 0]
    for checkpoint in ("last", "best"):
        assert maddpg_tf.load(run.path, checkpoint=checkpoint).evaluate(2)["fine_sum"] == 0
