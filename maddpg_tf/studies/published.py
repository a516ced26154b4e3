"""What the paper reports for the game that a run played."""

import inspect
from collections.abc import Collection
from typing import Any

from maddpg_tf.config.resolving import resolve
from maddpg_tf.config.settings import Settings
from maddpg_tf.studies.paper import EXPERIMENTS

# What makes a run one of the paper's: the game and who plays it, however they were trained.
GAME = (
    "scenario", "env", "options", "episode_limit", "reset_outside_arena", "algorithm",
    "good_policy", "adv_policy", "num_adversaries", "infer_policies", "good_ensemble",
    "adv_ensemble",
)  # fmt: skip


def in_paper(settings: Settings, metrics: Collection[str]) -> dict[str, tuple[float, str]]:
    """The value of each metric that it has, and its table."""
    found: dict[str, Any] = {}
    for experiment in EXPERIMENTS.values():
        for line in experiment.lines:
            if line.good or _game(resolve(**line.trained.settings)) != _game(settings):
                continue
            pairs = zip(experiment.measures, line.published, strict=True)
            for measure, value in sorted(pairs, key=lambda pair: not pair[0].literal):
                (metric, weight), *others = measure.weights.items()
                if value is not None and not measure.logged and not others and metric in metrics:
                    found.setdefault(metric, (value / weight, experiment.title.partition(":")[0]))
    return found


def _game(settings: Settings) -> list:
    """With options at their defaults spelled out."""
    from maddpg_tf.particles.scenarios import SCENARIOS

    game = {name: getattr(settings, name, None) for name in GAME}
    if settings.scenario in SCENARIOS:
        parameters = inspect.signature(SCENARIOS[settings.scenario]).parameters
        defaults = {name: each.default for name, each in parameters.items()}
        game["options"] = defaults | settings.options
    return [*game.values(), getattr(settings, "movement", None) == "square"]
