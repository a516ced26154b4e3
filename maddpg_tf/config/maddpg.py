"""MADDPG's settings. The defaults are those of the recipe `layer_norm`."""

import dataclasses
from typing import Any

from maddpg_tf.config.fields import setting
from maddpg_tf.config.recipes import FAST_WHEN_STEPPED, RECIPES, fitted_when_stepped
from maddpg_tf.config.settings import Settings, Traits
from maddpg_tf.errors import UserError

POLICIES = ("maddpg", "ddpg", "random", "frozen")


@dataclasses.dataclass(frozen=True)
class Teams:
    """MADDPG: the teams"""

    good_policy: str = setting("maddpg", "How the good agents play.", choices=POLICIES)
    adv_policy: str = setting("maddpg", "How the adversaries play.", choices=POLICIES)
    opponent: str | None = setting(
        None, "The run, checkpoint or FILE.py:RULE that a frozen team follows."
    )
    share_parameters: bool = setting(
        False, "Team-mates with the same spaces share one actor and one critic."
    )
    agent_ids: bool = setting(
        True, "Agents that share a network each keep their own first bias.", before=False
    )
    team_reward: bool = setting(
        False, "Each agent learns from the sum of its team's rewards.", before=False
    )
    infer_policies: bool = setting(
        False,
        "Agents learn models of the others' policies, and use those (section 4.2).",
        before=False,
    )
    good_ensemble: int = setting(
        1, "Sub-policies of each good agent (section 4.3).", 1, 16, before=1
    )
    adv_ensemble: int = setting(1, "Sub-policies of each adversary.", 1, 16, before=1)


@dataclasses.dataclass(frozen=True)
class Networks:
    """MADDPG: the networks"""

    layer_norm: bool = setting(True, "Normalise each hidden layer.")
    actor_norm: bool = setting(
        False, "Normalise the actors' hidden layers in any case.", before=False
    )
    critic_join: str = setting(
        "second", "The critic's layer that takes the actions.", choices=("first", "second")
    )
    critic_observations: str = setting(
        "all", "Whose observations a MADDPG critic sees.", choices=("all", "own")
    )
    critic_state: bool = setting(
        True, "MADDPG critics also see your environment's state(), if it has one.", before=False
    )
    movement: str = setting(
        "diamond",
        "A particle's control: the original's five slots, or two tanh outputs that reach the "
        "same diamond of controls or the whole square.",
        choices=("softmax", "diamond", "square"),
    )
    output_init: float = setting(3e-3, "Last kernels start uniform in ± this; 0 for Glorot.", 0)
    copy_targets: bool = setting(True, "Targets start as copies, not from a draw of their own.")


@dataclasses.dataclass(frozen=True)
class Exploration:
    """MADDPG: exploration"""

    logit_noise: float = setting(1.0, "Deviation of the noise before a tanh, when acting.", 0)
    update_noise: float | None = setting(
        None, "The same in targets and in the actor loss. Unset: --logit-noise.", 0, before=None
    )
    final_noise: float = setting(
        1.0,
        "The acting noise and the logit penalty fall linearly, to this share of themselves.",
        0,
        1,
        before=1.0,
    )
    hard_choices: bool = setting(
        True, "Critics learn from the discrete choice that was played, as a one-hot.", before=False
    )
    action_noise: float = setting(0.0, "Deviation of the noise after a tanh, when acting.", 0)
    logit_penalty: float = setting(1e-3, "Weight of the mean squared logit in the actor loss.", 0)
    message_bonus: float = setting(
        0.0, "Weight of a bonus for using all of a softmax's messages equally often.", 0, before=0.0
    )


@dataclasses.dataclass(frozen=True)
class Updates:
    """MADDPG: the updates and the replay"""

    tau: float = setting(0.2, "How far targets move towards their networks per update.", 0, 1)
    n_step: int = setting(1, "Rewards that a target adds up before it asks Q'.", 1, 100, before=1)
    minimax_step: float = setting(
        1e-3, "How far m3ddpg moves an opponent's action.", 0, before=1e-3
    )
    reward_deviation: float = setting(
        0.2, "Learn from rewards centred and scaled to this deviation; 0 for raw rewards.", 0
    )
    current_actions: bool = setting(
        True, "The actor loss takes the others' actions from their actors, not from the replay."
    )
    batch_size: int = setting(256, "Transitions per update.", 1, 65_536)
    update_every: int = setting(100, "Steps per round, counted over all episodes.", 1, 100_000)
    updates_per_round: int = setting(3, "Updates after each round of steps.", 1, 1000)
    replay_size: int = setting(150_000, "Transitions that the replay holds.", 1, 10**9)
    warmup_steps: int | None = setting(
        None, "Steps before the first update. Unset: batch size × episode length.", 0, 10**9
    )
    keep_replay: bool = setting(False, "Keep the replay in a finished run's checkpoint.")


@dataclasses.dataclass(frozen=True)
class OwnCode:
    """MADDPG: your own functions, each as file.py:name"""

    actor: str | None = setting(None, "Builds the actor's Keras model.", before=None)
    critic: str | None = setting(None, "Builds the critic's.", before=None)
    td_target: str | None = setting(None, "Gives y, the critics' target.", before=None)
    critic_loss: str | None = setting(None, "Gives the critics' loss.", before=None)
    actor_loss: str | None = setting(None, "Gives the actors' loss.", before=None)


@dataclasses.dataclass(frozen=True)
class MaddpgSettings(OwnCode, Updates, Exploration, Networks, Teams, Settings):
    family = "maddpg"
    algorithms = ("maddpg", "matd3", "m3ddpg", "ddpg")
    recipes = RECIPES

    @classmethod
    def recipe_for(cls, given: dict[str, Any], traits: Traits) -> str:
        is_the_users = given.get("env") or given.get("scenario", "").endswith(".py")
        return "fast" if is_the_users else cls.recipe

    @classmethod
    def defaults_of(cls, recipe: str, given: dict[str, Any], traits: Traits) -> dict[str, Any]:
        defaults = dict(RECIPES[recipe])
        if traits.stepped:
            defaults["num_envs"] = 1
        if traits.stepped and recipe == "fast":
            defaults |= FAST_WHEN_STEPPED
            defaults |= fitted_when_stepped(traits, defaults | given)
        elif recipe == "fast":  # a listener learns to heed small messages far more surely with it
            defaults["actor_norm"] = traits.has_messages
        if traits.stepped and "num_envs" in given:  # a round is a whole number of steps of each
            steps = defaults.get("update_every", cls.update_every)
            defaults["update_every"] = steps + -steps % given["num_envs"]
        return defaults

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.update_every % self.num_envs:
            raise UserError(
                f"--update-every {self.update_every} must be a multiple of --num-envs "
                f"{self.num_envs}: the episodes side by side step together."
            )
        if self.replay_size < max(self.batch_size, self.update_every):
            raise UserError(
                f"--replay-size {self.replay_size} must be at least --batch-size "
                f"({self.batch_size}) and --update-every ({self.update_every})."
            )
        if ("frozen" in (self.good_policy, self.adv_policy)) != (self.opponent is not None):
            raise UserError(
                "A frozen team needs both --opponent RUN and --good-policy frozen "
                "(or --adv-policy frozen)."
            )

    @property
    def warmup(self) -> int:
        if self.warmup_steps is not None:
            return self.warmup_steps
        return self.batch_size * (self.episode_limit or 25)

    # These take the share of the run that is left, as a number or a tensor.

    def actor_rate(self, left: Any) -> Any:
        return left * self.actor_lr if self.lr_decay else self.actor_lr

    def critic_rate(self, left: Any) -> Any:
        return left * self.critic_lr if self.lr_decay else self.critic_lr

    def exploration_share(self, left: Any) -> Any:
        return 1.0 if self.final_noise == 1 else self.final_noise + (1 - self.final_noise) * left

    @property
    def noise_in_updates(self) -> float:
        return self.logit_noise if self.update_noise is None else self.update_noise

    @property
    def uses_state(self) -> bool:
        is_centralised = self.algorithm != "ddpg" and "maddpg" in (
            self.good_policy,
            self.adv_policy,
        )
        return self.critic_state and is_centralised and self.critic_observations == "all"

    @property
    def opponent_run(self) -> str | None:
        return self.opponent

    @property
    def is_the_originals_game(self) -> bool:
        fixed = {self.good_policy, self.adv_policy} & {"random", "frozen"}
        return super().is_the_originals_game and self.movement != "square" and not fixed
