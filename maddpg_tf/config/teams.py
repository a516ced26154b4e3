"""The settings that MADDPG and PPO have in common. Both give each agent an actor and a critic."""

import dataclasses
from typing import Any, ClassVar, NamedTuple

from maddpg_tf.config.applying import has_stock_network, never
from maddpg_tf.config.constraints import Constraint, check_constraints, read_constraints
from maddpg_tf.config.fields import setting
from maddpg_tf.config.settings import Settings
from maddpg_tf.errors import UserError

POLICIES = ("maddpg", "ddpg", "random", "frozen")
WHOLE_EPISODE, WINDOW = 200, 100  # steps


@dataclasses.dataclass(frozen=True)
class Teams:
    """MADDPG and PPO: the teams"""

    good_policy: str = setting(
        "maddpg",
        "How the good agents play: with a centralised critic, with their own, or without learning.",
        choices=POLICIES,
        neutral=True,
    )
    adv_policy: str = setting(
        "maddpg",
        "How the adversaries play.",
        choices=POLICIES,
        applies=lambda run: run.has_adversaries,
        neutral=True,
    )
    opponent: str | None = setting(
        None, "The run, checkpoint or FILE.py:RULE that a frozen team follows."
    )
    share_parameters: bool = setting(
        False, "Team-mates with the same spaces share one actor and one critic."
    )
    agent_ids: bool = setting(
        True,
        "Agents that share a network each keep their own first bias.",
        applies=lambda run: run.share_parameters,
    )
    team_reward: bool = setting(False, "Each agent learns from the sum of its team's rewards.")
    summed_reward: bool = setting(
        True,
        "Where a built-in scenario shares its rewards, each agent learns from their sum.",
        neutral=True,
    )
    reward_changes: bool = setting(
        False, "In a scenario on tensors, agents learn from each step's change in their reward."
    )
    update_every: int = setting(100, "Steps per round, counted over all episodes.", 1, 100_000)
    env_processes: bool = setting(
        True, "The --num-envs copies of your environment each step in a process.", applies=never
    )


@dataclasses.dataclass(frozen=True)
class Networks:
    """MADDPG and PPO: the networks"""

    layer_norm: bool = setting(True, "Normalise each hidden layer.", applies=has_stock_network)
    actor_norm: bool = setting(
        False,
        "Normalise the actors' hidden layers in any case.",
        applies=lambda run: not (run.layer_norm or "actor" in run.own_networks),
    )
    critic_state: bool = setting(
        True,
        "Centralised critics also see your environment's state().",
        applies=lambda run: run.has_state,
    )
    critic_clock: bool = setting(
        False,
        "Critics see the step's number, and an episode's last step is always an ending.",
        applies=lambda run: not run.critics.pools,
    )
    critic_attention: bool = setting(
        False,
        "A critic attends over the other agents, for large teams (Iqbal and Sha 2019).",
    )
    running_observations: bool = setting(
        False,
        "Observations are also standardised by all that training has seen so far.",
        applies=lambda run: run.standardize_observations,
    )
    movement: str = setting(
        "diamond",
        "A particle's control: the original's five slots, or two tanh outputs that reach the "
        "same diamond of controls or the whole square.",
        choices=("softmax", "diamond", "square"),
        applies=lambda run: "movement" in run.kinds,
    )
    output_init: float = setting(
        3e-3, "Last kernels start uniform in ± this; 0 for Glorot.", 0, applies=has_stock_network
    )


@dataclasses.dataclass(frozen=True)
class Past:
    """MADDPG and PPO: recurrence and history"""

    lstm_steps: int | None = setting(
        None,
        "The LSTMs learn from windows of so many steps, and no longer delay. Unset: an episode if "
        f"that has a fixed length of at most {WHOLE_EPISODE}, and otherwise {WINDOW}.",
        2,
        10_000,
        applies=lambda run: run.lstm,
        unset=lambda run: run.window,
    )
    history: int = setting(
        0, "Actors and critics also see so many earlier observations and actions.", 0, 256
    )


@dataclasses.dataclass(frozen=True)
class Constraints:
    """MADDPG and PPO: constraints on the metrics of your environment"""

    at_most: dict[str, float] = setting(
        {},
        "METRIC=VALUE holds the greedy policy's metric under a value. Repeatable.",
        read=read_constraints,
    )
    at_least: dict[str, float] = setting({}, "The same, over a value.", read=read_constraints)


@dataclasses.dataclass(frozen=True)
class Residual:
    """MADDPG and PPO: starting from a rule"""

    base_policy: str | None = setting(
        None, "The FILE.py:RULE whose actions the actors correct. --init-from sets it too."
    )
    residual_scale: float = setting(
        0.5,
        "The largest correction of an amount, as a share of half its range.",
        1e-3,
        2,
        applies=lambda run: run.base_policy and "box" in run.kinds,
    )


class CriticDesign(NamedTuple):
    join: str = "first"  # the layer that takes the actions
    sees_all: bool = True  # agents' observations, if it is centralised
    pools: bool = False
    values_choices: bool = False  # it has an output for each of its agent's
    factorised: bool = False  # it gives its agent's utility, and a mixer sees the rest


@dataclasses.dataclass(frozen=True)
class TeamSettings(Residual, Constraints, Past, Networks, Teams, Settings):
    independent: ClassVar[str]  # the family's algorithm in which each critic sees its own agent
    is_on_policy: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_constraints(self.at_most, self.at_least)
        if self.constraints and not self.is_the_users_task:
            raise UserError(
                "--at-most and --at-least read the info of your own environment. A built-in "
                "scenario has none."
            )
        if self.base_policy and not self.is_the_users_task:
            raise UserError(
                "Agents start from a rule only in your own environment. To measure a built-in "
                "scenario against one, give --baseline."
            )
        if self.constraints and self.eval_every and not self.eval_greedy:
            raise UserError("It is the greedy policy that keeps the limits. Give --eval-greedy.")
        if self.lstm and self.history:
            raise UserError("Give --lstm or --history, not both.")
        if self.reward_changes and self.gamma == 1:
            raise UserError("--reward-changes needs a --gamma under 1, or the changes cancel out.")
        if self.critic_attention and not self.can_attend:
            raise UserError(
                "--critic-attention is for the built-in critics of maddpg, matd3, masac and mappo "
                "that see everyone, and it takes the place of --critic-pooling and --critic-join. "
                "Give --no-critic-attention."
            )
        if self.update_every % self.num_envs:
            raise UserError(
                f"--update-every {self.update_every} must be a multiple of --num-envs "
                f"{self.num_envs}: the episodes side by side step together."
            )
        if ("frozen" in (self.good_policy, self.adv_policy)) != (self.opponent is not None):
            raise UserError(
                "A frozen team needs both --opponent RUN and --good-policy frozen "
                "(or --adv-policy frozen)."
            )

    # These take the share of the run that is left, as a number or a tensor.

    def actor_rate(self, remaining: Any) -> Any:
        return remaining * self.actor_lr if self.lr_decay else self.actor_lr

    def critic_rate(self, remaining: Any) -> Any:
        return remaining * self.critic_lr if self.lr_decay else self.critic_lr

    def window_for(self, episode_length: int) -> int:
        usual = max(episode_length, 2) if episode_length <= WHOLE_EPISODE else WINDOW
        return self.lstm_steps or usual

    @property
    def window(self) -> int:
        """--lstm-steps, also where it is unset."""
        return self.window_for(self.episode_limit or WINDOW)

    @property
    def memory(self) -> str:
        return f"a --history of {self.history}" if self.history else super().memory

    @property
    def constraints(self) -> list[Constraint]:
        both = (1, self.at_most), (-1, self.at_least)
        return [
            Constraint(name, value, sign) for sign, each in both for name, value in each.items()
        ]

    @property
    def hard_kinds(self) -> tuple[str, ...]:
        """The kinds of action whose softmax is played as a one-hot."""
        raise NotImplementedError

    @property
    def critics(self) -> CriticDesign:
        return CriticDesign()

    @property
    def can_attend(self) -> bool:
        return self.is_centralised and "ddpg" not in (self.good_policy, self.adv_policy)

    @property
    def ensembles(self) -> tuple[int, int]:
        """Sub-policies of each good agent, and of each adversary."""
        return 1, 1

    @property
    def residual(self) -> float:
        """--residual-scale, or 0 where the actors correct no rule."""
        return self.residual_scale if self.base_policy else 0.0

    @property
    def group_size(self) -> int:
        """Episodes in a row that share a seed."""
        return 1

    @property
    def has_time_step(self) -> bool:
        return self.critic_clock and not self.critics.pools

    @property
    def is_centralised(self) -> bool:
        """Whether some critic sees other agents."""
        has_such_team = "maddpg" in (self.good_policy, self.adv_policy)
        return has_such_team and self.algorithm != self.independent

    @property
    def uses_state(self) -> bool:
        has_room = self.critics.sees_all and not self.critics.pools
        return self.critic_state and self.is_centralised and has_room

    @property
    def opponent_run(self) -> str | None:
        return self.opponent

    @property
    def is_the_originals_game(self) -> bool:
        fixed = {self.good_policy, self.adv_policy} & {"random", "frozen"}
        return super().is_the_originals_game and self.movement != "square" and not fixed
