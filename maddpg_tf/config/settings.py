"""The settings that every run has. Each family of learners adds its own in a subclass.

Flags and the manual's table of them are made from these classes. A class is one group of flags.
"""

import dataclasses
import numbers
from typing import Any, ClassVar

from maddpg_tf.config.applying import has_stock_network, never
from maddpg_tf.config.cases import as_setting
from maddpg_tf.config.constraints import Constraint
from maddpg_tf.config.fields import checked, setting
from maddpg_tf.config.task import BUILT_IN, Task
from maddpg_tf.errors import UserError, unknown

MAX_FRAMES = 2000  # in a GIF
RANDOM = "random"  # in the place of a run, in cross-play


@dataclasses.dataclass(frozen=True)
class Run:
    """The run"""

    algorithm: str = setting(
        "maddpg",
        "MADDPG, a relative of it, PPO, or an asynchronous method of Mnih et al. 2016.",
    )
    recipe: str = setting(
        "layer_norm",
        "A named set of defaults. Unset: fast for your own environment, and for an asynchronous "
        "method the one that suits the task.",
    )
    seed: int = setting(0, "Seed of all randomness.", 0, 2**31 - 1)
    init_from: str | None = setting(
        None, "Start from FILE.py:RULE and correct it, or from this run's networks and settings."
    )
    num_episodes: int = setting(
        60_000,
        "Length of the whole run, in episodes.",
        1,
        10**9,
        applies=lambda run: not run.num_steps,
    )
    num_steps: int | None = setting(
        None, "Length of the whole run in steps, instead. Logs and plots go by step.", 1, 10**12
    )
    num_envs: int = setting(
        4, "Episodes played side by side. Unset: 1 of your environment.", 1, 4096
    )

    @property
    def unit(self) -> str:
        """What the run's length and the logs' rows are counted in."""
        return "steps" if self.num_steps else "episodes"

    @property
    def length(self) -> int:
        return self.num_steps or self.num_episodes


@dataclasses.dataclass(frozen=True)
class Optimisation:
    """Learning, in every algorithm"""

    num_units: int = setting(64, "Width of the hidden layers.", 2, 4096, applies=has_stock_network)
    actor_lr: float = setting(3e-3, "The actors' Adam learning rate.", 0)
    critic_lr: float = setting(1e-2, "The critics' Adam learning rate.", 0)
    lr_decay: bool = setting(True, "Both learning rates fall linearly to 0 over the run.")
    gamma: float = setting(0.95, "Discount factor.", 0, 1)
    clip_norm: float = setting(
        0.0, "Clip each gradient tensor (asynchronous: all together) to this norm; 0 for never.", 0
    )


@dataclasses.dataclass(frozen=True)
class Recurrence:
    """Recurrent state"""

    lstm: bool = setting(False, "Actors and critics remember the episode so far, with LSTMs.")
    lstm_cells: int = setting(24, "The size of each LSTM.", 1, 4096, applies=lambda run: run.lstm)


@dataclasses.dataclass(frozen=True)
class Recording:
    """What is recorded"""

    save_rate: int = setting(
        1000, "Episodes per row of the logs; steps with --num-steps.", 1, applies=never
    )
    eval_every: int | None = setting(None, "Evaluate after each so many episodes (or steps).", 1)
    eval_episodes: int = setting(
        100,
        "Episodes in each such evaluation.",
        1,
        100_000,
        applies=lambda run: run.eval_every and not run.eval_cases,
    )
    eval_greedy: bool = setting(
        False, "Those evaluations play without noise. Unset: as `evaluate` plays this task."
    )
    eval_options: dict[str, Any] = setting(
        {}, "NAME=VALUE: an option of the task in those evaluations alone. May be repeated."
    )
    eval_cases: str | list | None = setting(
        None,
        "They play each of these once, by reset(options=CASE): day=1,5,10-19, a .csv or a .json.",
        read=as_setting,
    )
    best_by: str | None = setting(
        None, "max:METRIC or min:METRIC picks the best checkpoint. Unset: the return."
    )
    baseline: str | None = setting(
        None, "FILE.py:RULE to beat. Unset: the rule that the run starts from.", applies=never
    )
    label: str | None = setting(None, "This run's name in legends and tables.", applies=never)
    tensorboard: bool = setting(False, "Also write TensorBoard event files.", applies=never)
    wandb: bool = setting(False, "Also log to Weights & Biases.", applies=never)
    mlflow: bool = setting(False, "Also log to MLflow.", applies=never)


@dataclasses.dataclass(frozen=True)
class Entropy:
    """PPO and A3C"""

    entropy_weight: float = setting(
        0.01,
        "β, the weight of the bonus for a policy's entropy.",
        0,
        applies=lambda run: run.algorithm == "a3c" or not run.asynchronous,
    )


@dataclasses.dataclass(frozen=True)
class Settings(Recording, Recurrence, Optimisation, Run, Task):
    """A run's complete configuration. `resolve` makes one of the right family."""

    family: ClassVar[str]  # the folder of its learner
    algorithms: ClassVar[tuple[str, ...]]
    recipes: ClassVar[dict[str, dict[str, Any]]]
    # What a recipe has instead where the environment is stepped from Python.
    in_python_envs: ClassVar[dict[str, dict[str, Any]]] = {}
    # What it has instead where the user gives a setting that one of its switches would overrule.
    when_given: ClassVar[dict[tuple[str, str], dict[str, Any]]] = {}
    # What an algorithm has, whatever the recipe and the task.
    by_algorithm: ClassVar[dict[str, dict[str, Any]]] = {}

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, checked(field, getattr(self, field.name)))
        if not (self.env or self.scenario.endswith(".py") or self.scenario in BUILT_IN):
            raise unknown("scenario", self.scenario, BUILT_IN)

    @property
    def asynchronous(self) -> bool:
        return self.family == "asynchronous"

    @property
    def plays_greedily(self) -> bool:
        """Unless asked otherwise, since noise would only blur a comparison.

        The released code samples, and so do Mnih et al.: a greedy A3C may do nothing at all.
        """
        return self.is_the_users_task and not self.asynchronous

    @property
    def best_metric(self) -> str:
        """The one that --best-by names, if any."""
        return (self.best_by or "").removeprefix("min:").removeprefix("max:")

    @property
    def cores(self) -> int:
        return 1

    @property
    def memory(self) -> str:
        """What the networks keep of earlier steps, in words. It is empty if they keep nothing."""
        return f"an LSTM of {self.lstm_cells} cells" if self.lstm else ""

    @property
    def uses_state(self) -> bool:
        """Whether the environment's state() is worth reading."""
        return False

    @property
    def constraints(self) -> list[Constraint]:
        return []

    @property
    def opponent_run(self) -> str | None:
        """Where a frozen team comes from."""
        return None

    @property
    def validation_set(self) -> dict[str, Any]:
        """What evaluations during training play, where that is not the task of training."""
        given = {"options": self.eval_options, "cases": self.eval_cases}
        return {name: value for name, value in given.items() if value}

    @property
    def is_the_originals_game(self) -> bool:
        """Whether returns compare with those of openai/maddpg."""
        changed = self.env or self.options or self.num_steps or self.reset_outside_arena
        return not changed and self.episode_limit == 25


def check_gif(episodes: int) -> None:
    """An episode has at least two frames: its reset and one step."""
    if isinstance(episodes, numbers.Real) and 2 * episodes > MAX_FRAMES:
        raise UserError(
            f"A GIF holds at most {MAX_FRAMES:,} frames, so {episodes:,} episodes cannot fit. "
            "Give fewer --episodes."
        )


def check_play(episodes: int, seed: int) -> None:
    """For playing without training."""
    if not (isinstance(episodes, numbers.Integral) and 1 <= episodes <= 10**7):
        raise UserError(f"--episodes must be between 1 and 10,000,000, not {episodes}.")
    Settings(seed=seed)
