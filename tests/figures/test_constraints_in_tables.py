"""A comparison beside a limited run, and with infinite or unknown values. Nothing trains here."""

import contextlib
import csv
import json
import math
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import maddpg_tf
from maddpg_tf.config.constraints import Constraint
from maddpg_tf.config.resolving import resolve
from maddpg_tf.core.records import Config
from maddpg_tf.errors import RunWarning
from maddpg_tf.evaluation.episodes import Episodes
from maddpg_tf.figures.canvas import Look
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.traces import Trace, draw_traces
from maddpg_tf.runs.folder import RunFolder

LIMIT = {"at_most": {"power": 15}}
DAYS = np.array([-30.0, 0, 30])  # what each episode adds to any return


def method(label, gain, power, more=None, **settings):
    """Three seeds, whose returns are the gain plus the seed."""
    for seed in (1, 2, 3):
        folder = RunFolder(Path(f"runs/{label}{gain}-{seed}"))
        given = {"env": "a.py:A", "num_episodes": 20, "label": label, "seed": seed} | settings
        for each in (folder, folder.best):
            each.write_config(Config(resolve(**given), ()))
        for k, now in ((1, 1.0), (2, power)):
            place, scores = {"episode": 10 * k, "steps": 100 * k}, {"return_total": gain + seed}
            folder.logs["rewards"].append(place | scores)
            folder.logs["metrics"].append(place | ({"power": now} if now else {}) | (more or {}))
            for log in ("evaluation", "evaluation_episodes"):
                folder.logs[log].append(place | scores | {"power": 1})


def thrifty(observation):
    """A rule, which `played` gives a gain of 0 at a power of 1."""


@pytest.fixture(autouse=True)
def played(monkeypatch):
    """A run plays as the last row of its logs says."""

    @contextlib.contextmanager
    def play(run, episodes, good=None, **_):
        logs = RunFolder(Path(good) if isinstance(good, str) else run.path).logs
        row = logs["rewards"].rows()[-1] | logs["metrics"].rows()[-1]
        row = {"return_total": 0.0, "power": 1.0} if good is thrifty else row
        scores = {k: np.full(3, float(x)) for k, x in row.items() if k not in ("episode", "steps")}
        scores["return_total"] += DAYS
        found = SimpleNamespace(scores=lambda *_: scores, greedy=True, count=3, seed=0, cut=0)
        found.summary = lambda scores: Episodes.summary(found, scores)
        yield found

    monkeypatch.setattr(maddpg_tf.Run, "_play", play)
    monkeypatch.setattr(maddpg_tf.Run, "_at", lambda run, checkpoint: run)


def lines(table):
    return {line.split()[1]: line for line in str(table).splitlines() if line.startswith("| ")}


@pytest.mark.parametrize("how", [{}, {"evaluate": True, "episodes": 3}])
def test_a_method_that_breaks_a_limit_is_marked_in_every_output_and_is_never_bold(how):
    method("free", 200, 30)
    method("limited", 100, 14, **LIMIT)
    method("weak", 0, 2)
    table = maddpg_tf.compare("runs", columns="return_total", **how)
    found = lines(table)
    assert found["free"].endswith("| breaks power at most 15 |") and "**" not in found["free"]
    assert found["limited"].endswith("** | kept |") and found["weak"].endswith("| kept |")
    [free] = [x for x in table.save("t.tex").read_text().splitlines() if x.startswith("free")]
    assert "breaks power" in free and "boldmath" not in free
    assert "breaks power" in table._repr_html_() and "<b>202" not in table._repr_html_()
    for wide in (False, True):
        rows = csv.DictReader(table.save("t.csv", wide=wide).read_text().splitlines())
        assert [row["limits"] for row in rows] == ["breaks power at most 15", "kept", "kept"]
    [task] = json.loads(table.save("t.json").read_text())["a.py:A"].values()
    assert [*task] == ["free (outside the limits)", "limited", "weak"]
    [axes] = table.plot().axes
    assert [bool(bar.get_hatch()) for bar in axes.patches] == [True, False, False]
    assert axes.get_yticklabels()[0].get_text() == "free\noutside the limits"
    assert "minus free (breaks power" in str(maddpg_tf.compare("runs", minus="free", **how))
    assert "breaks power" in lines(maddpg_tf.compare("runs", minus="weak", **how))["free"]


def test_a_limit_is_judged_in_the_log_that_the_table_shows():
    method("limited", 0, 30, **LIMIT)
    assert maddpg_tf.compare("runs").summary.limits[0] == "breaks power at most 15"
    assert maddpg_tf.compare("runs", columns="evaluation/return_total").summary.limits[0] == "kept"


def test_each_run_has_its_own_limit_and_the_others_have_the_tightest():
    method("a", 0, 20)
    method("b", 10, 16, **LIMIT)
    method("b", 20, 24, at_most={"power": 25})
    table = maddpg_tf.compare("runs", columns="return_total")
    assert [bool(row.faults) for row in table.settings] == [True, True, False]
    assert "**" not in str(table)
    drawn = {x.get_gid(): x for x in table.plot(against="at_most.power").axes[0].lines}
    assert drawn["outside the limits"].get_xydata().tolist() == [[15, 12]]
    assert "a (breaks power at most 15)" in drawn


@pytest.mark.parametrize("how", [{}, {"evaluate": True, "episodes": 3}])
@pytest.mark.parametrize(
    ("power", "more"), [(math.inf, {}), (-math.inf, {}), (None, {}), (1, {"power_nans": 0.5})]
)
def test_an_infinite_or_unknown_value_keeps_no_limit(power, more, how):
    method("odd", 100, power, more)
    method("limited", 0, 14, **LIMIT)
    odd = lines(maddpg_tf.compare("runs", **how))["odd"]
    assert odd.endswith("breaks power at most 15 |" if power else "power is unknown |")
    assert "**" not in odd


def test_a_limit_is_not_kept_while_one_seeds_value_is_unknown():
    method("limited", 0, 14, **LIMIT)
    RunFolder(Path("runs/limited0-2")).logs["metrics"].append({"episode": 21, "steps": 201, "x": 1})
    assert maddpg_tf.compare("runs").summary.limits[0] == "power is unknown"


@pytest.mark.filterwarnings("error")
def test_an_infinite_mean_is_shown_as_such_in_tables_and_figures(cli):
    method("a", 0, math.inf)
    method("b", 0, 2)
    table = maddpg_tf.compare("runs", columns="min:power")
    assert lines(table)["a"].endswith("| inf |") and r"$\infty$" in table.save("t.tex").read_text()
    row = next(csv.DictReader(table.save("t.csv").read_text().splitlines()))
    assert (row["mean"], row["high"]) == ("inf", "")
    with pytest.warns(RunWarning, match="gap where power is infinite"):
        assert " inf" in [text.get_text() for text in table.plot("t.png").axes[0].texts]
    with pytest.warns(RunWarning, match="gap where power of a is infinite"):
        line = maddpg_tf.plot("runs", "t.png", columns="power", smooth=2).axes[0].lines[0]
    assert np.array_equal(line.get_ydata(), [1, np.nan], equal_nan=True)


def test_runs_and_rules_have_intervals_over_the_episodes():
    method("a", 100, 1)
    table = maddpg_tf.compare(["runs", thrifty], columns="return_total", episodes=3)
    runs, rule = table.summary.itertuples()
    half = 4.3027 / 3**0.5  # of three values that lie 1 apart
    assert (rule.mean, rule.high) == pytest.approx((0, 30 * half), abs=0.01)
    assert runs.high - runs.mean == pytest.approx(math.hypot(30, 1) * half, abs=0.01)
    [band] = maddpg_tf.plot(["runs", thrifty], columns="return_total", episodes=3).axes[0].patches
    assert band.get_height() == pytest.approx(2 * 30 * half, abs=0.01)


def test_a_policy_that_never_met_a_fine_has_a_sum_of_0_beside_one_that_did():
    method("fined", 0, 1, {"fine_sum": 2, "fine_final": 1})
    method("lawful", 0, 1)
    table = maddpg_tf.compare("runs", columns="fine_sum", evaluate=True, episodes=3)
    assert table.summary["mean"].tolist() == [2, 0]


def limits_in(axes):
    """Each limit's name, the axis that it crosses, and its place there."""
    lines = [x for x in axes.lines if str(x.get_gid()).startswith(("upper limit", "lower limit"))]
    return [
        (x.get_gid(), "y", x.get_ydata()[0])
        if x.get_xdata() == [0, 1]
        else (x.get_gid(), "x", x.get_xdata()[0])
        for x in lines
    ]


def test_a_limit_is_drawn_on_each_axis_that_shows_its_metric():
    method("a", 0, 14, **LIMIT)
    method("a", 10, 24, at_most={"power": 25})
    how = {"columns": ["return_total", "power"], "evaluate": True, "episodes": 3}
    table = maddpg_tf.compare("runs", **how)
    across, upright = ([("upper limit", axis, 15), ("upper limit", axis, 25)] for axis in "yx")
    assert [*map(limits_in, table.plot().axes)] == [[], across]
    assert [*map(limits_in, table.plot(against="power").axes)] == [upright]
    assert [*map(limits_in, table.plot(against="return_total").axes)] == [across]
    assert [*map(limits_in, table.plot(cdf="episodes").axes)] == [[], upright]
    curves = maddpg_tf.plot("runs", columns=["return_total", "power", "evaluation/power"])
    assert [*map(limits_in, curves.axes)] == [[], across, across]


def test_a_trade_off_crosses_a_point_only_for_a_limit_that_its_axes_do_not_show():
    method("a", 0, 20, {"delay": 1}, **LIMIT)
    table = maddpg_tf.compare("runs", columns=["return_total", "power", "delay"])
    drawn = [[line.get_gid() for line in axes.lines] for axes in table.plot(against="delay").axes]
    assert ["outside the limits" in names for names in drawn] == [True, False]


def test_bars_show_a_lower_limit_but_a_difference_has_none():
    method("a", 0, 14, at_least={"power": 10})
    method("b", 0, 5)
    [axes] = maddpg_tf.compare("runs", columns="power").plot().axes
    assert limits_in(axes) == [("lower limit", "x", 10)]
    assert not limits_in(maddpg_tf.compare("runs", columns="power", minus="b").plot().axes[0])


def test_a_trace_shows_the_limits_that_are_in_a_steps_units():
    limits = [Constraint(f"load{ending}", k, 1) for k, ending in enumerate(["", "_sum", "_max"])]
    recording = {"agents": np.array(["a"]), "info_load": np.ones((1, 4, 1))}
    trace = Trace(Setting("a", constraints=limits), recording)
    [axes] = draw_traces([trace], ["load"], [], Look()).axes
    assert limits_in(axes) == [
        ("upper limit on the mean per step", "y", 0),
        ("upper limit on the episode's maximum", "y", 2),
    ]
