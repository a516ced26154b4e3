"""Learning curves, from run folders and from the original's pickles, grouped by their settings."""

import dataclasses
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.analysis.published import comparable_scenario
from maddpg_tf.config.resolving import RECORDING, resolve
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.records import AgentSpec, Arrays, by_agent_and_team
from maddpg_tf.errors import UserError
from maddpg_tf.runs.folder import RunFolder, runs_in
from maddpg_tf.runs.pickles import read_curves

ORIGINAL = "openai/maddpg"


class Curve(NamedTuple):
    task: str  # curves of one task share their panels
    unit: str  # "episode" or "steps"
    scenario: str | None  # whose published band compares, if any
    method: dict[str, Any]  # equal for the seeds of one setting
    logs: dict[str, Arrays]
    path: Path | None = None  # of its run folder
    label: str | None = None  # in the place of one made from its method

    @property
    def asynchronous(self) -> bool:
        return bool(self.method.get("algorithm", "maddpg") != "maddpg")

    @property
    def headline(self) -> list[str]:
        """Without the total where there are teams, as it hides the game between them."""
        names = headline(self.logs["rewards"], self.asynchronous)
        return names[1:] if "return_good" in names else names


def curves_in(paths: Sequence[Path], scenario: str | None, save_rate: int) -> list[Curve]:
    """`scenario` and `save_rate` say of the original's pickles what those do not."""
    curves = []
    for path in dict.fromkeys(paths):
        if path.suffix.lower() == ".pkl":
            curves.append(_from_pickle(path, scenario, save_rate))
        else:
            folder = path.parent if path.name == "rewards.csv" else path
            curves += [curve_of(run) for run in runs_in(folder)]
    return curves


def curve_of(folder: RunFolder) -> Curve:
    config = folder.read_config()
    settings, logs = config.settings, {name: log.read() for name, log in folder.logs.items()}
    if "return_total" not in logs["rewards"]:
        raise UserError(f"{folder.logs['rewards'].path} has no rows with a return_total yet.")
    options = "".join(f", {name}={value}" for name, value in sorted(settings.options.items()))
    method = dataclasses.asdict(settings) | {
        "networks": "own" if config.architectures else "stock",
        "started_from": config.started_from,
    }
    return Curve(
        (Path(settings.task).name if ".py" in settings.task else settings.task) + options,
        "steps" if settings.num_steps else "episode",
        comparable_scenario(settings),
        {k: v for k, v in method.items() if k not in ("seed", "scenario", "env", *RECORDING)},
        logs,
        folder.path,
    )


def _from_pickle(path: Path, scenario: str | None, save_rate: int) -> Curve:
    totals, of_agents = read_curves(path)
    if not len(totals):
        raise UserError(f"{path} holds no rewards.")
    Settings(save_rate=save_rate)
    rewards = {"episode": save_rate * np.arange(1.0, len(totals) + 1)}
    if of_agents is not None:
        agents = _agents_of(scenario) if scenario else [AgentSpec("", 0, ())] * of_agents.shape[1]
        if len(agents) != of_agents.shape[1]:
            raise UserError(
                f"{path} is of {of_agents.shape[1]} agents, but {scenario} has {len(agents)}."
            )
        rewards |= by_agent_and_team("return", of_agents, agents)
    method = {"recipe": ORIGINAL, "file": path.stem.rpartition("_")[0] or path.stem}
    logs = {"rewards": rewards | {"return_total": totals}}
    return Curve(scenario or ORIGINAL, "episode", scenario, method, logs)


def _agents_of(scenario: str) -> Sequence[AgentSpec]:
    settings = resolve(scenario=scenario)
    from maddpg_tf.envs.opening import open_env  # only here, as plots need no TensorFlow otherwise

    return open_env(settings).agents


def headline(columns: Collection[str], by_return: bool) -> list[str]:
    """The columns of rewards.csv that say most: by team where there are teams.

    Where rows go by step, that is the reward per step, unless it is to be `by_return`.
    """
    teams = ("adversary", "good") if "return_good" in columns else ()
    if "step_reward_total" in columns and not by_return:
        return [f"step_reward_{team}" for team in teams] or ["step_reward_total", "return_total"]
    return [f"return_{team}" for team in ("total", *teams)]


def grouped(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    """The seeds of each setting, under a label that says how it differs from the others."""
    groups: dict[str, list[Curve]] = {}
    for curve in curves:
        alike = [other.method for other in curves if _kind(other) == _kind(curve)]
        differences = [
            f"{name}={value}"
            for name, value in curve.method.items()
            if any(method.get(name) != value for method in alike)
        ]
        groups.setdefault(curve.label or ", ".join([_kind(curve), *differences]), []).append(curve)
    return groups


def _kind(curve: Curve) -> str:
    return str(curve.method["algorithm" if curve.asynchronous else "recipe"])
