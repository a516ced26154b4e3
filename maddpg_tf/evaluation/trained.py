"""Trained agents, from a run folder or from a checkpoint of the original."""

import contextlib
import dataclasses
import functools
import importlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from maddpg_tf.acting.policies import RandomPolicy
from maddpg_tf.config.names import Rule, is_rule
from maddpg_tf.config.resolving import resolve
from maddpg_tf.config.settings import Settings
from maddpg_tf.config.task import TASK
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.keys import Key
from maddpg_tf.core.metrics import totals
from maddpg_tf.core.protocols import Family, Policy, SavedAgents
from maddpg_tf.core.ranking import Ranking
from maddpg_tf.core.records import Arrays, Builders, Checkpoint, Config
from maddpg_tf.envs.loading.opening import Env, open_env
from maddpg_tf.envs.python import PythonEnv
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.errors import UserError, unknown, warn
from maddpg_tf.evaluation.resizing import with_sets_of
from maddpg_tf.evaluation.rules import RulePolicy
from maddpg_tf.learners.policies import ResidualPolicy, SavedPolicy
from maddpg_tf.networks.teams import Teams
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.runs.original import read_checkpoint
from maddpg_tf.runs.user_files import recorded
from maddpg_tf.system.devices import placed


def family_of(settings: Settings) -> Family:
    return cast(Family, importlib.import_module(f"maddpg_tf.{settings.family}.family"))


@dataclasses.dataclass(frozen=True)
class RuleTeam:
    """In the place of the run that a frozen team comes from."""

    rule: Rule

    def policy(self, agent: int, agents: Sequence[AgentSpec], place: int) -> Policy:
        return RulePolicy(self.rule, agents, place)

    def check_fits(self, agents: Sequence[AgentSpec], task: str) -> None:
        """Its actions are checked as it plays."""

    def save(self, folder: RunFolder) -> None:
        """A run stores no code. Its settings name the rule."""


@dataclasses.dataclass(frozen=True)
class Trained:
    name: str
    config: Config
    arrays: Arrays
    builders: Builders
    opponent: "Trained | RuleTeam | None" = None
    checkpoint: str = "last"
    counters: dict[str, Any] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def saved(self) -> SavedAgents:
        family = family_of(self.config.settings)
        return family.SavedAgents(self.name, self.config, self.arrays, self.builders)

    @property
    def ranking(self) -> Ranking:
        return Ranking.of(self.config, self.saved.sub_policies)

    def index(self, agent: str | int) -> int:
        names = [each.name for each in self.config.agents]
        if isinstance(agent, int) and 0 <= agent < len(names):
            return agent
        if agent not in names:
            raise unknown("agent", agent, names)
        return names.index(str(agent))

    @placed()
    def policy(self, agent: int, agents: Sequence[AgentSpec] = (), place: int = 0) -> Policy:
        """If the task has other `agents` than in training, it plays at that place among them."""
        own = self.config.agents[agent]
        if not agents:
            agents, place = self.config.agents, agent
        now = agents[place]
        if self.opponent and agent in self.saved.frozen:
            return self.opponent.policy(agent, agents, place)
        if agent not in (*self.saved.sub_policies, *self.saved.frozen):
            return RandomPolicy(now)  # whose draws go by that agent's name
        config, arrays = self.config, self.arrays
        if own.has_other_rows_than(now):
            config, arrays = with_sets_of(now, own, config, arrays)
        if warn_of_new_bounds(own, now):
            each = (
                x._replace(parts=now.parts) if x.parts == own.parts else x for x in config.agents
            )
            config = config._replace(agents=tuple(each))
        is_same = config is self.config
        fitted = self if is_same else dataclasses.replace(self, config=config, arrays=arrays)
        policy = fitted.saved.policy(agent)
        if isinstance(policy, SavedPolicy) and policy.share is not None:
            rule = self.builders.base_policy or vars(config.settings)["base_policy"]
            return ResidualPolicy(policy.actors, [RulePolicy(rule, agents, place)])
        return policy

    def policies(self) -> list[Policy]:
        return [self.policy(i) for i in range(len(self.config.agents))]

    def cast(self, agents: Sequence[AgentSpec], task: str) -> list[int]:
        """Whose policy each of a task's agents plays.

        If their number has changed, each takes in turn one of its own side with the same sizes.
        Sets of entities may have any length, unless the agents are recurrent.
        """
        own, remembers = self.config.agents, self.config.settings.memory
        ours, theirs = (
            [
                (x.observation_size if remembers else x.outline, x.action_size, x.adversary)
                for x in each
            ]
            for each in (own, agents)
        )
        if len(agents) == len(own) or not set(theirs) <= set(ours):
            if ours != theirs:
                self.check_fits(agents, task)
            return list(range(len(own)))
        warn(
            f"Policies that were trained as {len(own)} agents play as {len(agents)}. They are "
            "handed out in turn among agents of the same side and sizes."
        )
        turns = {
            kind: itertools.cycle([i for i, each in enumerate(ours) if each == kind])
            for kind in ours
        }
        return [next(turns[kind]) for kind in theirs]

    def environment(self, source: Any = None, pictures: bool = False, **task: Any) -> Env:
        """The one that it was trained in, but for what `task` says. This imports users' code."""
        settings = self.config.settings
        if "options" in task:
            task["options"] = settings.options | task["options"]
        if "scenario" in task:
            task["env"] = None
        env = open_task(dataclasses.replace(settings, **task), source, pictures)
        if not task.keys() & {"env", "scenario"}:
            recorded(settings, self.config.files or {})  # which warns of edits
            if self.config.caveat:
                warn(self.config.caveat)
            if isinstance(env, PythonEnv):  # these agents may have learned to avoid every fine
                env.expect(self.counters.get("log", {}).get("totals", ()))
                env.expect(totals(self.counters.get("evaluation", {})))  # of a best checkpoint
        return env

    def check_fits(self, agents: Sequence[AgentSpec], task: str) -> None:
        _check_sizes(self.name, _sizes(self.config.agents), task, _sizes(agents))

    def save(self, folder: RunFolder) -> None:
        """Its actors alone, as a frozen team needs them."""
        actors = {
            name: array
            for name, array in self.arrays.items()
            if (key := Key.of(name)) and key.use == "weights"
            if key.network in ("actor", "network")
        }
        folder.checkpoints.save(Checkpoint(actors, {}), 0)
        folder.write_config(self.config)
        if self.opponent:
            self.opponent.save(folder.opponent)


def warn_of_new_bounds(was: AgentSpec, now: AgentSpec) -> bool:
    """Returns whether there are any. A policy gives a share of the range, wherever that lies."""
    sizes = [[(part.kind, part.size) for part in agent.parts] for agent in (was, now)]
    bounds = [[(part.low, part.high) for part in agent.parts] for agent in (was, now)]
    if changed := sizes[0] == sizes[1] and bounds[0] != bounds[1]:
        warn("The actions' bounds are not those of training. Actions are rescaled to the new ones.")
    return changed


def open_task(settings: Settings, source: Any = None, pictures: bool = False) -> Env:
    env = open_env(settings, source, pictures)
    if settings.reset_outside_arena and isinstance(env, TensorEnv):
        env.confined = Teams(env.agents, cast(Any, settings)).learners
    return env


def task_of(settings: Settings) -> dict[str, Any]:
    unused = "scenario" if settings.env else "env"
    return {name: getattr(settings, name) for name in TASK if name != unused}


def load_trained(
    path: Path,
    task: dict[str, Any],
    builders: Builders | None = None,
    checkpoint: str = "last",
    with_replay: bool = False,
) -> Trained:
    """`task` is for a checkpoint of the original, which does not say what it was trained on."""
    folder, builders = RunFolder(path).at(checkpoint), builders or Builders()
    if prefix := folder.original:
        return _from_original(str(path), read_checkpoint(prefix), task)
    config = folder.read_config()
    arrays, counters = folder.checkpoints.load(with_replay)
    opponent: Trained | RuleTeam | None = None
    if name := config.settings.opponent_run:
        is_run = not is_rule(name)
        opponent = (
            load_trained(folder.opponent.path, {}) if is_run else RuleTeam(builders.rule or name)
        )
    return Trained(str(path), config, arrays, builders, opponent, checkpoint, counters)


def _from_original(name: str, arrays: Arrays, task: dict[str, Any]) -> Trained:
    """The width, and who has a DDPG critic, follow from the shapes."""
    if not task.keys() & {"scenario", "env"}:
        raise UserError(
            f"{name} is a checkpoint of openai/maddpg, which does not name its scenario. "
            "Give --scenario."
        )
    count = len({key.split("/")[0] for key in arrays})
    found = [
        (len(arrays[f"agent_{i}/actor/0"]), len(arrays[f"agent_{i}/actor/5"])) for i in range(count)
    ]
    joint = sum(map(sum, found))
    kinds = [
        "maddpg" if len(arrays[f"agent_{i}/critic/0"]) == joint else "ddpg" for i in range(count)
    ]
    count_first = kinds.count(kinds[0]) if kinds[0] != kinds[-1] else None
    teams = {"adv_policy": kinds[0], "good_policy": kinds[-1], "num_adversaries": count_first}
    networks = {"num_units": len(arrays["agent_0/actor/1"]), "standardize_observations": False}
    settings = resolve(recipe="openai", **networks, **teams, **task)
    with contextlib.closing(open_env(settings)) as env:
        agents = env.agents
    _check_sizes(name, found, settings.task, _sizes(agents))
    return Trained(name, Config(settings, agents), arrays, Builders())


def _sizes(agents: Sequence[AgentSpec]) -> list[tuple[int, int]]:
    return [(agent.observation_size, agent.action_size) for agent in agents]


def _check_sizes(name: str, found: list, task: str, expected: list) -> None:
    if found != expected:
        raise UserError(
            f"{name} does not fit {task}. Each agent's (observation, action) sizes: expected "
            f"{expected}, found {found}. Check the scenario and its options."
        )
