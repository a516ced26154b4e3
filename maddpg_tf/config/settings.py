"""Every setting of a run. Flags and the docs' flag table are made from these."""

import dataclasses
import json
import math
import numbers
import os
import re
import typing
from typing import Any

from maddpg_tf.config.recipes import ASYNCHRONOUS_RECIPES, FAST_WHEN_STEPPED, RECIPES
from maddpg_tf.errors import UserError, flag, unknown

MAX_AGENTS = 100
MAX_EPISODE_LEN = 100_000
ALGORITHMS = ("maddpg", "a3c", "n_step_q", "one_step_q", "one_step_sarsa")
POLICIES = ("maddpg", "ddpg", "random", "frozen")
BUILT_IN = (
    "simple", "simple_adversary", "simple_crypto", "simple_push", "simple_reference",
    "simple_speaker_listener", "simple_spread", "simple_tag", "simple_world_comm",
)  # fmt: skip
RANDOM = "random"  # in the place of a run, in cross-play
TASK = ("scenario", "env", "options", "max_episode_len")  # what is played, not how it is learned
RECORDING = ("save_rate", "eval_every", "eval_episodes", "keep_replay", "tensorboard")
# What a shorthand sets.
SHORTHANDS = {"lr": ("actor_lr", "critic_lr"), "ensemble": ("good_ensemble", "adv_ensemble")}
# The settings that only one family reads. The other refuses them.
MADDPG_ONLY = (
    "reset_outside_arena", "good_policy", "adv_policy", "opponent", "share_parameters",
    "infer_policies", "good_ensemble", "adv_ensemble", "layer_norm", "critic_join",
    "critic_observations", "movement", "output_init", "copy_targets", "logit_noise", "action_noise",
    "logit_penalty", "tau", "reward_deviation", "current_actions", "batch_size", "update_every",
    "updates_per_round", "replay_size", "warmup_steps", "keep_replay",
)  # fmt: skip
ASYNCHRONOUS_ONLY = (
    "workers", "rollout_steps", "hidden_layers", "activation", "lstm", "lstm_cells",
    "entropy_weight", "target_every", "epsilon_steps", "rmsprop_epsilon", "reward_scale",
    "clip_rewards",
)  # fmt: skip


def setting(
    default: Any,
    help: str,
    low: float = -math.inf,
    high: float = math.inf,
    choices: tuple[str, ...] = (),
) -> Any:
    metadata = {"help": help, "low": low, "high": high, "choices": choices}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Settings:
    """A run's complete configuration. Make one with `resolve`, which applies the recipe."""

    # The task
    scenario: str = setting("simple", "A built-in scenario's name, or a scenario's .py file.")
    env: str | None = setting(
        None, "Your environment instead: module:callable, file.py:callable or a Gymnasium id."
    )
    options: dict[str, Any] = setting(
        {}, "Keyword options of the scenario or environment, as in num_agents=6. May be repeated."
    )
    algorithm: str = setting(
        "maddpg", "MADDPG, or an asynchronous method of Mnih et al. 2016.", choices=ALGORITHMS
    )
    recipe: str = setting(
        "layer_norm",
        "A named set of defaults. Unset: fast for your own environment, and for an asynchronous "
        "method the one that suits the task.",
        choices=(*RECIPES, *ASYNCHRONOUS_RECIPES),
    )
    seed: int = setting(0, "Seed of all randomness.", 0, 2**31 - 1)
    num_episodes: int = setting(60_000, "Length of the whole run, in episodes.", 1, 10**9)
    num_steps: int | None = setting(
        None, "Length of the whole run in steps, instead. Logs and plots go by step.", 1, 10**12
    )
    max_episode_len: int | None = setting(
        None,
        "Steps after which an episode is cut. Unset: 25 in a scenario, never in an --env.",
        1,
        MAX_EPISODE_LEN,
    )
    reset_outside_arena: bool = setting(
        False, "Cut a scenario's episode when an agent that learns leaves [-1, 1]²."
    )
    done_is_timeout: bool = setting(
        False, "Your environment's done means that time ran out, so learning looks past it."
    )
    action_size: int | None = setting(
        None, "Numbers in each agent's action, if your environment does not declare it.", 1, 10_000
    )
    action_bounds: str | None = setting(
        None, "low,high of actions that declare none; or one pair per dimension: 0,90,-1,1."
    )
    discrete_actions: str = setting(
        "auto",
        "How your environment's step() takes a Discrete action.",
        choices=("auto", "integer", "vector"),
    )

    # The teams
    num_adversaries: int | None = setting(
        None, "How many leading agents get --adv-policy. Unset: the scenario's adversaries.", 0
    )
    good_policy: str = setting("maddpg", "How the good agents play.", choices=POLICIES)
    adv_policy: str = setting("maddpg", "How the adversaries play.", choices=POLICIES)
    opponent: str | None = setting(None, "The run or checkpoint that a frozen team comes from.")
    share_parameters: bool = setting(
        False, "Team-mates with the same spaces share one actor and one critic."
    )
    infer_policies: bool = setting(
        False, "Agents learn models of the others' policies, and use those (section 4.2)."
    )
    good_ensemble: int = setting(1, "Sub-policies of each good agent (section 4.3).", 1, 16)
    adv_ensemble: int = setting(1, "Sub-policies of each adversary.", 1, 16)

    # The networks
    num_units: int = setting(64, "Width of the hidden layers.", 2, 4096)
    layer_norm: bool = setting(True, "Normalise each hidden layer.")
    critic_join: str = setting(
        "second", "The critic's layer that takes the actions.", choices=("first", "second")
    )
    critic_observations: str = setting(
        "all", "Whose observations a MADDPG critic sees.", choices=("all", "own")
    )
    movement: str = setting(
        "diamond",
        "A particle's control: the original's five slots, or two tanh outputs that reach the "
        "same diamond of controls or the whole square.",
        choices=("softmax", "diamond", "square"),
    )
    output_init: float = setting(3e-3, "Last kernels start uniform in ± this; 0 for Glorot.", 0)
    copy_targets: bool = setting(True, "Targets start as copies, not from a draw of their own.")
    standardize_observations: bool = setting(
        True, "Standardise your environment's observations, by statistics of random play."
    )

    # Exploration
    logit_noise: float = setting(
        1.0, "Deviation of the noise before a tanh: when acting, in targets and in the loss.", 0
    )
    action_noise: float = setting(0.0, "Deviation of the noise after a tanh, when acting.", 0)
    logit_penalty: float = setting(1e-3, "Weight of the mean squared logit in the actor loss.", 0)

    # Learning
    actor_lr: float = setting(3e-3, "The actors' Adam learning rate.", 0)
    critic_lr: float = setting(1e-2, "The critics' Adam learning rate.", 0)
    lr_decay: bool = setting(True, "Both learning rates fall linearly to 0 over the run.")
    gamma: float = setting(0.95, "Discount factor.", 0, 1)
    tau: float = setting(0.2, "How far targets move towards their networks per update.", 0, 1)
    clip_norm: float = setting(
        0.0, "Clip each gradient tensor (asynchronous: all together) to this norm; 0 for never.", 0
    )
    reward_deviation: float = setting(
        0.2, "Learn from rewards centred and scaled to this deviation; 0 for raw rewards.", 0
    )
    current_actions: bool = setting(
        True, "The actor loss takes the others' actions from their actors, not from the replay."
    )
    batch_size: int = setting(256, "Transitions per update.", 1, 65_536)
    num_envs: int = setting(4, "Episodes played side by side in a compiled scenario.", 1, 4096)
    update_every: int = setting(100, "Steps per round, counted over all episodes.", 1, 100_000)
    updates_per_round: int = setting(3, "Updates after each round of steps.", 1, 1000)
    replay_size: int = setting(150_000, "Transitions that the replay holds.", 1, 10**9)
    warmup_steps: int | None = setting(
        None, "Steps before the first update. Unset: batch size × episode length.", 0, 10**9
    )

    # The asynchronous methods
    workers: int = setting(2, "Actor-learners, each a process with its own environment.", 1, 64)
    rollout_steps: int = setting(20, "A worker's steps between its updates, at most.", 1, 200)
    hidden_layers: int = setting(2, "Dense hidden layers, after any convolutions.", 1, 8)
    activation: str = setting("tanh", "Of those layers.", choices=("relu", "tanh"))
    lstm: bool = setting(False, "Give A3C an LSTM after its last hidden layer.")
    lstm_cells: int = setting(128, "The size of that LSTM.", 1, 4096)
    entropy_weight: float = setting(0.01, "β, the weight of A3C's entropy bonus.", 0)
    target_every: int = setting(500, "Steps between copies to the target network.", 1)
    epsilon_steps: int = setting(30_000, "Steps over which each worker's ε falls from 1.", 1)
    rmsprop_epsilon: float = setting(1e-5, "Added inside RMSProp's square root.", 1e-20)
    reward_scale: float = setting(0.1, "Learn from rewards multiplied by this.", 1e-20)
    clip_rewards: bool = setting(False, "Learn from rewards clipped to [-1, 1].")

    # What is recorded
    save_rate: int = setting(1000, "Episodes per row of the logs; steps with --num-steps.", 1)
    eval_every: int | None = setting(None, "Evaluate after each so many episodes (or steps).", 1)
    eval_episodes: int = setting(100, "Episodes in each such evaluation.", 1, 100_000)
    keep_replay: bool = setting(False, "Keep the replay in a finished run's checkpoint.")
    tensorboard: bool = setting(False, "Also write TensorBoard event files.")

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        self._check_family()
        if self.update_every % self.num_envs and not self.asynchronous:
            raise UserError(
                f"--update-every {self.update_every} must be a multiple of --num-envs "
                f"{self.num_envs}: the episodes side by side step together."
            )
        if self.replay_size < max(self.batch_size, self.update_every):
            raise UserError(
                f"--replay-size {self.replay_size} must be at least --batch-size "
                f"({self.batch_size}) and --update-every ({self.update_every})."
            )
        if not (self.env or self.scenario.endswith(".py") or self.scenario in BUILT_IN):
            raise unknown("scenario", self.scenario, BUILT_IN)
        if ("frozen" in (self.good_policy, self.adv_policy)) != (self.opponent is not None):
            raise UserError(
                "A frozen team needs both --opponent RUN and --good-policy frozen "
                "(or --adv-policy frozen)."
            )

    def _check_family(self) -> None:
        for name in MADDPG_ONLY if self.asynchronous else ASYNCHRONOUS_ONLY:
            if getattr(self, name) != FIELDS[name].default:
                raise UserError(f"{flag(name)} is not a setting of --algorithm {self.algorithm}.")
        if self.asynchronous and self.actor_lr != self.critic_lr:
            raise UserError(f"--algorithm {self.algorithm} has one learning rate. Give --lr.")
        if self.lstm and self.algorithm != "a3c":
            raise UserError("--lstm is for --algorithm a3c, as in Mnih et al.")

    @property
    def asynchronous(self) -> bool:
        return self.algorithm != "maddpg"

    @property
    def unit(self) -> str:
        """What the run's length and the logs' rows are counted in."""
        return "steps" if self.num_steps else "episodes"

    @property
    def length(self) -> int:
        return self.num_steps or self.num_episodes

    @property
    def task(self) -> str:
        """The scenario or environment, by name."""
        return self.env or self.scenario

    @property
    def episode_limit(self) -> int | None:
        return self.max_episode_len or (None if self.env else 25)

    @property
    def warmup(self) -> int:
        if self.warmup_steps is not None:
            return self.warmup_steps
        return self.batch_size * (self.episode_limit or 25)


FIELDS = {field.name: field for field in dataclasses.fields(Settings)}


def resolve(stepped: bool | None = None, /, **given: Any) -> Settings:
    """The defaults, overridden by the recipe, overridden by what the user gave.

    `stepped` says that the task is stepped from Python. A file is taken to be, until it is read.
    """
    given = expand(given)
    if given.get("env") and "scenario" in given:
        raise UserError("Give --scenario or --env, not both.")
    if _checked(FIELDS["algorithm"], given.get("algorithm", "maddpg")) != "maddpg":
        return _resolve_asynchronous(given)
    own_task = given.get("env") or str(given.get("scenario")).endswith(".py")
    recipe = given.get("recipe") or ("fast" if own_task else Settings.recipe)
    if recipe not in RECIPES:
        raise unknown("recipe of MADDPG", recipe, RECIPES)
    chosen: dict[str, Any] = RECIPES[recipe] | {"recipe": recipe}
    if not (own_task if stepped is None else stepped):
        return Settings(**chosen | given)
    chosen |= {"num_envs": 1} | (FAST_WHEN_STEPPED if recipe == "fast" else {})
    settings = Settings(**chosen | given)
    if recipe == "fast" and "save_rate" not in given and not settings.num_steps:
        return _with_a_curve(settings, settings.save_rate)
    return settings


def _resolve_asynchronous(given: dict[str, Any]) -> Settings:
    """Training names the recipe once it has seen the task. Until then, any will do."""
    recipe = given.get("recipe") or "vectors"
    if recipe not in ASYNCHRONOUS_RECIPES:
        raise unknown("recipe of the asynchronous methods", recipe, ASYNCHRONOUS_RECIPES)
    chosen: dict[str, Any] = expand(ASYNCHRONOUS_RECIPES[recipe]) | given | {"recipe": recipe}
    settings = Settings(**chosen)
    if "save_rate" in given:
        return settings
    return _with_a_curve(settings, 100_000 if settings.num_steps else settings.save_rate)


def _with_a_curve(settings: Settings, most: int) -> Settings:
    """With a --save-rate that gives even a short run 20 rows."""
    rate = 10 ** int(math.log10(min(max(settings.length / 20, 1), most)))
    return dataclasses.replace(settings, save_rate=rate)


def check_play(episodes: int, seed: int) -> None:
    """For playing without training."""
    if not (isinstance(episodes, numbers.Integral) and 1 <= episodes <= 10**7):
        raise UserError(f"--episodes must be between 1 and 10,000,000, not {episodes}.")
    Settings(seed=seed)


def expand(given: dict[str, Any]) -> dict[str, Any]:
    """Checks the names, and spells out what one setting implies for another."""
    given = dict(given)
    for shorthand in given.keys() & SHORTHANDS.keys():
        given = dict.fromkeys(SHORTHANDS[shorthand], given.pop(shorthand)) | given
    for name in given.keys() - FIELDS.keys():
        raise unknown("setting", name, FIELDS)
    for name in given.keys() & {"scenario", "env"}:
        given[name] = _absolute(_checked(FIELDS[name], given[name]))
    if "num_episodes" in given and given.setdefault("num_steps", None):
        raise UserError("Give --num-episodes or --num-steps, not both.")
    return given


def _absolute(reference: str | None) -> str | None:
    """file.py or file.py:NAME as a run stores it, so that it holds from any folder."""
    if match := re.fullmatch(r"(.+\.py)(:[\w.]+)?", reference or ""):
        return os.path.abspath(os.path.expanduser(match[1])) + (match[2] or "")
    return reference


def kind_of(field: dataclasses.Field) -> type:
    """A field's type without its `| None` or its parameters."""
    if typing.get_origin(field.type) is dict:
        return dict
    return (typing.get_args(field.type) or (field.type,))[0]


def _checked(field: dataclasses.Field, value: Any) -> Any:
    """The value as a plain instance of the field's type, if it is one that the field allows."""
    kind, name = kind_of(field), flag(field.name)
    if value is None and field.default is None:
        return None
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if field.name == "action_bounds" and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    accepted: type = {int: numbers.Integral, float: numbers.Real}.get(kind, kind)
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        raise UserError(f"{name} must be {wanted.get(kind, 'a dict')}, not {value!r}.")
    value = kind(value)
    if kind is dict:
        try:
            json.dumps(value)
        except TypeError as error:
            raise UserError(f"{name} are saved with the run as JSON, but: {error}.") from None
    choices, low, high = (field.metadata[key] for key in ("choices", "low", "high"))
    if choices and value not in choices:
        raise unknown(name, value, choices)
    if kind in (int, float) and not (low <= value <= high and math.isfinite(value)):
        allowed = f"between {low:,} and {high:,}" if high < math.inf else f"{low} or more"
        raise UserError(f"{name} must be {allowed}, not {value}.")
    return value
