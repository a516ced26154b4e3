"""The README's one table, which sums up those of the manual."""

import collections

import numpy as np

from maddpg_tf.core.numbers import with_interval
from maddpg_tf.evaluation.intervals import difference
from maddpg_tf.studies.paper import EXPERIMENTS
from maddpg_tf.studies.report import judged
from makers import learning, paper, speed
from makers.rows import column, measured, table


def as_the_released_code() -> str:
    returns = paper.final_returns("openai").values()
    close = sum(abs(np.mean(ours) - mean) <= 2 * deviation for mean, deviation, ours in returns)
    return (
        f"With `--recipe openai`, {close} of {len(returns)} final returns in "
        f"{len(paper.SCENARIOS)} scenarios lie within two standard deviations of its own."
    )


def claims() -> str:
    counts = collections.Counter(
        judged(claim, scores)[0]
        for name, scores in paper.scores().items()
        for claim in EXPERIMENTS[name].claims
    )
    return (
        f"Of {counts.total()} claims, {counts['holds']} hold in our runs, "
        f"against {counts['fails']} failed and {counts['undecided']} undecided."
    )


def how_fast() -> str:
    spread, tag = (
        speed.times_the_released_code(f"simple_{x}", "openai") for x in ("spread", "tag")
    )
    return (
        f"On one core it makes the released code's updates {spread:.0f} times as fast on "
        f"`simple_spread`, and {tag:.0f} times on `simple_tag`."
    )


def by_default() -> str:
    tasks = [learning.longest("suite", task) for task in learning.TUNED_ON | learning.HELD_OUT]
    scores = np.array([np.mean([*map(learning.score_of, seeds)]) for seeds in tasks if seeds])
    return (
        f"On {sum(scores >= 0.85)} of {len(scores)} small tasks, it gets at least 85% of the way "
        "from a naive policy to the best. It was tuned on most of them."
    )


def beside_a_rule() -> str:
    bills = learning.microgrid_days("bill_sum")
    starts = learning.microgrid_starts("bill_sum")
    scratch, from_rule = (
        with_interval(*difference(starts[name], bills["timetable"]))
        for name in ("From scratch", "From the rule")
    )
    gains = [  # in half widths of their intervals
        (column(seeds, "ours") - column(seeds, "rule")) / column(seeds, "half_width")
        for (_, label), seeds in measured("suite/rules", "task", "set").items()
        if not label
    ]
    ahead, behind = (sum(all(sign * each > 1) for each in gains) for sign in (1, -1))
    return (
        f"An engineer's rule has a daily bill of {bills['timetable'].mean():.0f} on a microgrid. "
        f"The agents change that by {from_rule} if they start "
        f"from the rule, and by {scratch} from scratch. It was tuned on that task. "
        f"From scratch on {len(gains)} other tasks, every seed is clearly ahead of the rule on "
        f"{ahead}, and clearly behind on {behind}."
    )


def results() -> str:
    rows = {
        "[Does it learn as the released code does?](docs/paper.md#the-released-code)": (
            as_the_released_code()
        ),
        "[Does it confirm the paper?](docs/paper.md#the-papers-claims)": claims(),
        "[How fast is it?](docs/speed.md)": how_fast(),
        "[Does the default learn other tasks?](docs/learning.md)": by_default(),
        "[Can it beat a rule?](docs/tutorial.md#the-table)": beside_a_rule(),
    }
    return table(["Question", "Answer"], rows.items())
