"""One metric against another, swept rules, distributions, axes and labels, and pandas' tables."""

import functools
import logging

import numpy as np
import pytest
from cases import days
from helpers import compile_latex
from test_comparisons import HALF, written
from test_paper_figures import lines_of, methods
from test_test_sets import run, train  # noqa: F401

import maddpg_tf
from maddpg_tf import UserError
from maddpg_tf.errors import RunWarning
from maddpg_tf.evaluation import progress


def buys(observation, units=0.5, spare=0):
    return [units]


def legend_of(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_results_have_a_row_for_each_seed_and_their_summary_one_for_each_setting():
    runs = [
        written(f"{n}-{k}", n + k, seed=k, options={"users": n}) for n in (2, 5) for k in (1, 3)
    ]
    table = maddpg_tf.compare(runs, columns="return_total")
    assert list(table.results) == "task method option.users seed episode metric value".split()
    found = table.results[["option.users", "seed", "value"]].to_numpy().tolist()
    assert found == [[2, 1, 3], [2, 3, 5], [5, 1, 6], [5, 3, 8]]
    found = table.summary[["option.users", "seeds", "mean", "high"]].to_numpy()
    assert found == pytest.approx(np.array([[2, 2, 4, 16.706], [5, 2, 7, 19.706]]), abs=1e-3)


def test_one_metric_against_another_has_a_line_for_each_method_and_intervals_both_ways():
    runs = [
        written(f"{weight}-{seed}", 10 * weight + seed, seed=seed, options={"weight": weight})
        for weight in (2, 1)
        for seed in (1, 2, 3)
    ]
    runs.append(written("other", 7, label="other", options={"weight": 1}))
    table = maddpg_tf.compare(runs, columns=["delay", "return_total"])
    [axes] = (figure := table.plot(against="return_total")).axes
    assert legend_of(figure) == ["MADDPG, by weight", "other"]
    line = lines_of(axes)["MADDPG, by weight"]
    assert line.get_xydata() == pytest.approx(np.array([[12, 0.012], [22, 0.022]]))
    across, upright = (each.get_segments()[0] for each in axes.collections[:2])
    assert across[:, 0] == pytest.approx([12 - HALF, 12 + HALF], abs=1e-3)
    assert 1000 * upright[:, 1] == pytest.approx([12 - HALF, 12 + HALF], abs=1e-3)
    assert [text.get_text() for text in axes.texts] == ["1", "2"]


def test_a_swept_rule_is_one_line(run):  # noqa: F811
    how = {"cases": "day=2", "columns": ["return_total", "bill"]}
    table = maddpg_tf.compare([run, buys, days.half], vary={"rule.units": [1, 0.25]}, **how)
    assert [x.method for x in table.settings] == ["MADDPG", "buys", "buys", "half"]
    line = lines_of(table.plot(against="bill").axes[0])["buys, by units"]
    assert line.get_xydata().tolist() == [[0.5, -3], [2, -12]]  # two houses buy for three hours
    assert lines_of(table.plot(against="units").axes[1])["buys"].get_ydata().tolist() == [0.5, 2]


def test_a_rule_that_takes_any_keyword_is_swept(run):  # noqa: F811
    def orders(observation, **given):
        return [given["units"]]

    vary = {"rule.units": [0.25, 1]}
    table = maddpg_tf.compare([run, orders], cases="day=2", columns="bill", vary=vary)
    assert table.summary["mean"].tolist()[1:] == [0.5, 2]  # the units, at a price of 2


def test_a_rule_that_scores_alike_under_several_options_is_drawn_once(run):  # noqa: F811
    vary = {"tariff": [1, 2], "rule.units": [0, 1]}
    table = maddpg_tf.compare([run, buys], cases="day=2", columns=["day", "houses"], vary=vary)
    assert legend_of(table.plot(against="day")) == ["MADDPG, by tariff", "buys, by units"]


def test_rules_that_differ_in_a_keyword_are_one_method_and_each_can_be_subtracted(run):  # noqa: F811
    usual, more = functools.partial(buys, spare=1), functools.partial(buys, spare=1, units=1)
    table = maddpg_tf.compare([run, usual, more], cases="day=2", columns="bill", minus=more)
    assert table.summary.loc[1, ["method", "rule.units", "mean"]].tolist() == [
        "buys(spare=1)",
        0.5,
        -1,
    ]
    assert "minus buys(spare=1), units=1" in str(table)


def test_matched_runs_play_their_own_option_beside_one_that_drew_it():
    runs = [train(f"at{x}", options={"tariff": x}) for x in (1, 2)]
    runs.append(train("drawn", draw={"tariff": (1.0, 2.0)}))
    how = {"cases": "day=2", "columns": "bill", "vary": {"tariff": [1, 2]}}
    table = maddpg_tf.compare(runs, matched=True, **how)
    lines = lines_of(table.plot(against="tariff").axes[0])
    assert list(lines) == ["MADDPG", "MADDPG, trained_with_tariff=1.0..2.0"]
    alone = [each.evaluate(cases="day=2")["bill"] for each in runs[:2]]
    assert lines["MADDPG"].get_ydata().tolist() == alone
    assert len(table.settings) == 4 and len(maddpg_tf.compare(runs, **how).settings) == 6


def test_distributions_over_episodes_and_over_steps(run):  # noqa: F811
    table = maddpg_tf.compare(
        [run, days.by_the_hour], cases="day=6,2", columns=["bill", "bill_sum"]
    )
    line = lines_of(table.plot(cdf="episodes").axes[1])["by_the_hour"]
    assert line.get_xydata().tolist() == [[3, 0], [3, 0.5], [9, 1]]  # 1.5 units a day
    with pytest.warns(RunWarning, match="at each step, and not bill_sum"):
        [axes] = table.plot(cdf="steps").axes
    assert lines_of(axes)["by_the_hour"].get_xdata()[1:].tolist() == [0] * 8 + [1, 2, 3, 6]
    with pytest.raises(UserError, match="needs episodes"):
        maddpg_tf.compare(run).plot(cdf="episodes")


def test_a_percentile_is_played_as_the_logs_have_none(run):  # noqa: F811
    table = maddpg_tf.compare(run, columns="day_p50", episodes=2)
    assert table.summary["mean"].tolist() == [100]


@pytest.mark.parametrize(
    ("mistake", "meant"),
    [
        ({"columns": "bil"}, "bill"),
        ({"labels": {"MADPG": "x"}}, "MADDPG"),
        ({"minus": "MADPG"}, "MADDPG"),
    ],
)
def test_a_mistake_is_refused_before_any_episode(run, monkeypatch, mistake, meant):  # noqa: F811
    monkeypatch.delattr(maddpg_tf.Run, "_play")
    with pytest.raises(UserError, match=f"Unknown .*{meant}"):
        maddpg_tf.compare(run, evaluate=True, **{"columns": "bill"} | mistake)


def test_progress_counts_the_episodes_of_all_rows(run, monkeypatch, caplog):  # noqa: F811
    monkeypatch.setattr(progress, "QUIET", 0)
    with caplog.at_level(logging.INFO, "maddpg_tf"):
        maddpg_tf.compare([run, days.half], episodes=2)
    assert "The comparison has played 3 of 4 episodes" in caplog.text


def test_ranges_and_scales():
    runs = methods(a=10, b=1000)
    [axes] = maddpg_tf.plot(runs, columns="return_total", xlim=(5, 30), yscale="log").axes
    assert axes.get_xlim() == (5, 30) and axes.get_yscale() == "log"
    assert all(label.get_parse_math() for label in axes.get_yticklabels())  # which are powers
    [axes] = maddpg_tf.compare(runs).plot(xlim=(None, 2000)).axes
    assert axes.get_xlim() == (0, 2000)
    with pytest.warns(RunWarning, match="below 0"):
        maddpg_tf.compare([*runs, written("c", -1, label="c")]).plot(xscale="log")
    wide = maddpg_tf.compare([written(f"{x}", 1, options={"users": x}) for x in (1, 10, 100)])
    assert [wide.plot(xscale=x).axes[0].get_xscale() for x in (None, "linear")] == ["log", "linear"]


def test_only_labels_are_mathematics_and_only_when_asked():
    runs = [written(f"{k}", k, label=r"$\oops$", options={"cost": rf"$\oops{k}$"}) for k in (1, 2)]
    labels = {"return_total": r"$\bar R_1$ in \$ & 5%"}
    table = maddpg_tf.compare(runs, labels=labels, math=True)
    [axes] = table.plot("t.png", size=(2, 1.3)).axes
    assert axes.get_ylabel().replace("\n", " ") == r"$\bar R_1$ in \$ & 5%"
    assert r"| $\bar R_1$ in \$ \& 5% |" in str(table) and r"| \$\\oops\$ |" in str(table)
    assert r"$\bar R_1$ in <span>$</span> &amp; 5%" in table._repr_html_()
    assert r"& $\bar R_1$ in \$ \& 5\% \\" in table.save("t.tex").read_text()
    plain = maddpg_tf.compare(runs, labels=labels).plot("t.png")
    assert plain.axes[0].get_ylabel() == r"\$\bar R_1\$ in \\$ & 5%"
    maddpg_tf.plot(runs, "t.png")  # \oops would fail as mathematics
    assert compile_latex(r"\input{t}").startswith(b"%PDF")
