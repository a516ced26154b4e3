"""What is learned on users' kinds of task, and by the other algorithms and networks."""

import itertools
import re

import numpy as np

from maddpg_tf.cli.flags import as_flags
from maddpg_tf.config.fields import literal
from maddpg_tf.config.resolving import FIELDS
from maddpg_tf.core.numbers import with_interval
from maddpg_tf.evaluation.intervals import difference, estimate
from makers.rows import ROOT, Rows, column, mean_with_interval, measured, number, runs, table

# The tasks with a known best policy. Those that were held out had no part in the tuning.
TUNED_ON = {
    "platoon": "Cars keep their gaps finely, where random play costs far more.",
    "battery": "Homes buy power when it is cheap, and sell it when it is dear.",
    "stock": "Shops order goods that arrive later, for a random demand.",
    "breaker": "Machines stay just under a limit that random play seldom meets.",
    "gate": "One agent holds a switch while the other passes.",
    "climb": "Both choose the best pair of actions, which lies beside the worst.",
    "kiln": "Each keeps one action up for twelve steps before it pays.",
    "tanks": "Houses heat water cheaply, under a bill that differs tenfold between days.",
    "links": "Radios choose their powers, for gains that fade anew at each step.",
    "pumps": "Pumps together meet a demand within a narrow band.",
    "orchard": "Growers earn far more if nobody has picked for fifteen steps.",
}
HELD_OUT = {
    "lake": "Boats spare a stock that grows slowly over 400 steps.",
    "prices": "Stalls choose a price, for customers that they do not see.",
    "savings": "Households choose what share of their wealth to spend.",
    "queue": "Servers choose a speed, where both speed and waiting cost money.",
    "wear": "Engines share a load, and the episode ends when one is worn out.",
    "upkeep": "Machines get an overhaul that takes a hundred steps to pay for itself.",
    "peaks": "Both aim at a narrow beam, where a wide echo pays half as much.",
}
# The tasks of other packages, each with the figure to compare with.
WELL_KNOWN = {
    "cartpole": ("CartPole", "500, the best"),
    "pendulum": ("Pendulum", ""),
    "mountain_car": ("MountainCarContinuous", "94.7, tuned SAC"),
    "lander": ("LunarLanderContinuous", "260, tuned SAC"),
}
WITH_RULES = {
    "offloading": "[Offloading](../examples/offloading.py)",
    "radios": "[Radio links](../examples/radios.py)",
    "supply_chain": "[A supply chain](../examples/supply_chain.py)",
    "signals": "[Traffic signals](../examples/signals.py)",
    "charging": "[Charging cars](../examples/charging.py), held out",
    "caching": "[Edge caches](../examples/caching.py), held out",
    "cloud": "[Cloud bursting](../examples/cloud.py), held out",
}
# The microgrid's runs, by the labels that they have in its rows. The tutorial shows only the first.
FROM_RULE, MORE_SEEDS = "MADDPG", "More seeds"
FROM_SCRATCH, SMALL_PENALTY = "From scratch", "Small penalty"


def score_of(row: dict[str, str]) -> float:
    ours, naive, best = (float(row[name]) for name in ("ours", "naive", "best"))
    return (ours - naive) / (best - naive)


def by_seed(seeds: Rows) -> str:
    """Scores where the best is known, and otherwise returns."""
    return ", ".join(f"{score_of(x):.2f}" if x["best"] else number(float(x["ours"])) for x in seeds)


def longest(name: str, task: str, label: str = "") -> Rows:
    """The seeds of a task's longest runs under one label. No label means the default settings."""
    found = [
        seeds
        for (each, changed), seeds in measured(f"{name}/scores", "task", "set").items()
        if each == task and re.sub(r"num_steps=\d+", "", changed).split() == label.split()
    ]
    return max(found, key=lambda seeds: int(seeds[0]["steps"]), default=[])


def steps_of(seeds: Rows) -> str:
    return f"{round(int(seeds[0]['steps']), -3):,}"


def typed(label: str) -> str:
    """The flags for a label's settings."""
    pairs = (each.split("=") for each in label.split())
    return label and f"`{' '.join(as_flags({key: literal(value) for key, value in pairs}))}`"


def peer(task: str) -> str:
    found = measured("suite/scores", "task", "set").items()
    return "; ".join(
        f"{label.removeprefix('peer=')}: {by_seed(seeds)}"
        for (each, label), seeds in found
        if each == task and label.startswith("peer=")
    )


def suite() -> str:
    rows = [
        [task.title() + ", held out" * (task in HELD_OUT), what, by_seed(seeds), peer(task)]
        for task, what in (TUNED_ON | HELD_OUT).items()
        if (seeds := longest("suite", task))
    ]
    return table(["Task", "What the agents must do", "Score, by seed", "Stable-Baselines3"], rows)


def well_known() -> str:
    rows = [
        [title, steps_of(seeds), best, by_seed(seeds)]
        for task, (title, best) in WELL_KNOWN.items()
        if (seeds := longest("suite", task))
    ]
    return table(["Task", "Steps", "To compare with", "Return, by seed"], rows)


def ablations() -> str:
    """Each run with changed settings, beside the same seeds without the change."""
    rows = []
    for (task, label), seeds in measured("suite/scores", "task", "set").items():
        changed = {each.partition("=")[0] for each in label.split()}
        if changed and changed <= FIELDS.keys() - {"algorithm", "num_steps"}:
            usual = [x for x in longest("suite", task) if x["seed"] in {y["seed"] for y in seeds}]
            title = WELL_KNOWN.get(task, [task.title()])[0]
            rows.append([typed(label), title, by_seed(usual), by_seed(seeds)])
    return table(["Flags", "Task", "Without them, by seed", "With them"], sorted(rows))


def departures() -> str:
    """For each change, the tasks on which no seed's return lies among those of the default."""
    found, rows = measured("suite/departures", "set", "task"), {}
    for (label, task), seeds in found.items():
        changed, usual = column(seeds, "ours"), column(found["", task], "ours")
        worse, better, level = rows.setdefault(label, ([], [], []))
        title = task.replace("_", " ").capitalize()
        if changed.max() < usual.min() or changed.min() > usual.max():
            change = changed.mean() - usual.mean()
            (worse if change < 0 else better).append(f"{title} ({number(change)})")
        else:
            level.append(title)
    cells = [
        [typed(label), ", ".join(worse), ", ".join(better), str(len(level))]
        for label, (worse, better, level) in rows.items()
        if label
    ]
    return table(["Flags", "Worse with them", "Better with them", "Other tasks"], sorted(cells))


def gains(task: str, label: str) -> str:
    """Over the task's rule, by seed."""

    def gain(row: dict[str, str]) -> str:
        if row["ours"] == row["rule"]:
            return "the rule itself"
        return with_interval(float(row["ours"]) - float(row["rule"]), float(row["half_width"]))

    return ", ".join(map(gain, measured("suite/rules", "task", "set")[task, label]))


def beside_rules() -> str:
    rules = measured("suite/rules", "task")
    rows = [
        [title, number(float(rules[task,][0]["rule"]))]
        + [gains(task, label) for label in ("", "algorithm=ddpg")]
        for task, title in WITH_RULES.items()
    ]
    return table(["Task", "The rule's return", "Our gain, by seed", "With DDPG, by seed"], rows)


def scheduled_noise() -> str:
    found = measured("suite/rules", "task", "set")
    rows = [
        [title, gains(task, "learned_noise=False")]
        for task, title in WITH_RULES.items()
        if (task, "learned_noise=False") in found
    ]
    return table(["Task", "The gain with `--no-learned-noise`, by seed"], rows)


def from_rules() -> str:
    label = "num_steps=50000 init_from=rule"
    rows = [[title, gains(task, label)] for task, title in WITH_RULES.items()]
    return table(["Task", "Our gain, by seed"], rows)


def tuning() -> str:
    found = measured("suite/tuning", "settings")
    default, tuned = (column(found[name,], "return_total") for name in ("default", "tuned"))
    cells = [", ".join(map(number, each)) for each in (default, tuned)]
    return table(["The default's return, by seed", "The tuned settings'"], [cells])


def microgrid_days(metric: str) -> dict[str, np.ndarray]:
    """Each method's scores on the test days, as [runs, days]."""
    return {
        method: column(rows, metric).reshape(len({row["run"] for row in rows}), -1)
        for [method], rows in measured("microgrid", "method").items()
    }


def microgrid(*metrics: str) -> str:
    """The means and intervals that `compare` prints."""
    scores = [microgrid_days(metric) for metric in metrics]
    rows = [
        [method, *(with_interval(*estimate(each[method])) for each in scores)]
        for method in scores[0]
        if method not in (MORE_SEEDS, FROM_SCRATCH, SMALL_PENALTY)
    ]
    return table(["Method", *metrics], rows)


def microgrid_starts(metric: str) -> dict[str, np.ndarray]:
    """The scores of all seeds of each way to start, as [runs, days]."""
    days = microgrid_days(metric)
    return {
        "From scratch": days[FROM_SCRATCH],
        "From the rule": np.vstack([days[FROM_RULE], days[MORE_SEEDS]]),
        "From scratch, with `--logit-penalty 0.001`": days[SMALL_PENALTY],
    }


def microgrid_by_seed() -> str:
    rule, overloads = microgrid_days("bill_sum")["timetable"], microgrid_starts("overload_sum")
    rows = [
        [
            start,
            ", ".join(f"{x:.1f}" for x in bills.mean(1)),
            with_interval(*difference(bills, rule)),
            ", ".join(f"{x:.2f}" for x in overloads[start].mean(1)),
        ]
        for start, bills in microgrid_starts("bill_sum").items()
    ]
    return table(["Start", "Daily bill, by seed", "Less the rule's", "Overload, by seed"], rows)


def microgrid_minus(baseline: str, *methods: str) -> str:
    bills = microgrid_days("bill_sum")
    rows = [[each, with_interval(*difference(bills[each], bills[baseline]))] for each in methods]
    return table(["Method", f"bill_sum less that of {baseline}"], rows)


def constraints() -> str:
    rows = [
        [task, limit, steps_of(seeds), f"{column(seeds, 'kept').sum():.0f} of {len(seeds)}"]
        + [by_seed(seeds)]
        for (task, limit), seeds in measured("limits", "task", "limit").items()
    ]
    return table(["Task", "First constraint", "Steps", "Seeds that kept all", "Score"], rows)


def algorithms() -> str:
    columns = {
        "Spread": ("spread", "return"),
        "Speaker-listener": ("speaker_listener", "return"),
        "Tag, as predators": ("tag", "chasing"),
        "Tag, as prey (lower is better)": ("tag", "chased"),
    }
    tasks = {task: measured(f"baselines/{task}", "method") for task, _ in columns.values()}
    rows = []
    for method in tasks["spread"]:
        results = [column(tasks[task].get(method, []), name) for task, name in columns.values()]
        rows.append([*method, *map(mean_with_interval, results)])
    return table(["Method", *columns], rows)


def qmix_foraging() -> str:
    rows = []
    for changed in ("", "action_gap=0 td_lambda=0.4 lr_decay=False"):
        seeds = longest("suite", "foraging", f"algorithm=qmix {changed}")
        rows.append([typed(changed), steps_of(seeds), by_seed(seeds)])
    return table(["Flags", "Steps", "QMIX's return, by seed"], rows)


def recurrent() -> str:
    methods = {
        "none": "MADDPG",
        "history": "MADDPG, `--history 2`",
        "lstm": "MADDPG, `--lstm`",
        "mappo_lstm": "MAPPO, `--lstm`",
    }
    tasks, rows = [task for [task] in measured("memory/scores", "task")], []
    for task, method in itertools.product(tasks, methods):
        if seeds := longest("memory", task, method):
            rows.append([task, steps_of(seeds), methods[method], by_seed(seeds)])
    return table(["Task", "Steps", "Method", "Score, by seed"], rows)


def encoders() -> str:
    names = {
        "crowd": ("Spread, 30 agents", "MADDPG with sets and attention"),
        "crowd_ddpg": ("", "Independent DDPG with sets"),
        "crowd_facmac": ("", "FACMAC with sets"),
        "six": ("Spread, 6 agents", "MADDPG with sets and attention"),
        "six_as_15": ("Spread, 15 agents", "That policy, with no more training"),
        "pursuit": ("Pursuit", "MADDPG with convolutions"),
        "pursuit_flat": ("", "The same, with `--ignore pictures`"),
    }
    groups, rows = measured("baselines/seeing", "run"), []
    for name, words in names.items():
        seeds = groups[name,]
        steps = "" if name == "six_as_15" else steps_of(seeds)
        ours = ", ".join(map(number, column(seeds, "ours")))
        rows.append([*words, steps, ours, number(column(seeds, "random").mean())])
    return table(["Task", "Method", "Steps", "Return, by seed", "Random play"], rows)


def asynchronous() -> str:
    rows = []
    folders = (ROOT / "results" / "asynchronous").iterdir()
    for name in sorted({path.name.rpartition("-")[0] for path in folders}):
        seeds = runs("asynchronous", name)
        first = np.mean([run.rewards["return_total"][0] for run in seeds])
        last = [run.log("evaluation")["return_total"][-1] for run in seeds]
        steps = round(int(seeds[0].log("evaluation")["steps"][-1]), -3)
        rows.append([f"`{name}`", f"{steps:,}", number(first), ", ".join(map(number, last))])
    return table(["Runs", "Steps", "First logged return", "Final return, by seed"], rows)


def environments() -> str:
    """Of each family, the flags that were tried first."""
    rows = [
        [family, tried[0]["package"], f"`{tried[0]['command']}`"]
        for [family], tried in measured("environments", "family").items()
        if tried[0]["outcome"].startswith("Runs")
    ]
    return table(["Family", "Package", "Flags, for example"], rows)
