"""Brief random play before training. It finds faults early, and the scale of the observations."""

import numpy as np

from maddpg_tf.core.records import AgentSpec, Normaliser
from maddpg_tf.envs.stepped import SteppedEnv, never_ends
from maddpg_tf.errors import UserError

STEPS = 1000
RESETS = 20  # for what changes only between episodes
PATIENCE = 10_000  # steps without an ending, before --max-episode-len is asked for


def random_action(agent: AgentSpec, rng: np.random.Generator) -> np.ndarray:
    return np.concatenate(
        [
            rng.uniform(part.low, part.high)
            if part.kind == "box"
            else rng.dirichlet(np.full(part.size, 0.3))
            for part in agent.parts
        ]
    )


def settle_discrete_actions(env: SteppedEnv) -> None:
    """Finds whether step() takes integers or vectors, since both kinds declare Discrete."""

    def one_step() -> None:
        env.reset(env.settings.seed)
        env.step([random_action(agent, np.random.default_rng(0)) for agent in env.agents])

    if all(part.kind == "box" for agent in env.agents for part in agent.parts):
        return
    if env.settings.discrete_actions == "auto":
        try:
            one_step()
        except UserError:
            raise
        except Exception as first:
            env.take_discrete_actions_as(not env.vectors)
            try:
                one_step()
            except Exception:
                raise first from None
    kind = "vectors" if env.vectors else "integers"
    env.notes.append(f"Discrete actions are given as {kind}; --discrete-actions changes that.")


def random_play(env: SteppedEnv) -> list[Normaliser]:
    """Each agent's observation statistics. Raises what the environment does wrong."""
    rng = np.random.default_rng([env.settings.seed, 2])
    seen: list[list[np.ndarray]] = [[] for _ in env.agents]

    def look() -> None:
        for i in np.flatnonzero(env.present).tolist():
            seen[i].append(env.observation_of(i).copy())

    for reset in range(RESETS):
        env.reset(None if reset else env.settings.seed)
        look()
    steps, can_end = 0, env.settings.episode_limit is not None
    while steps < STEPS or not can_end:
        if env.step([random_action(agent, rng) for agent in env.agents]).ended:
            can_end = True
            env.reset()
        if (steps := steps + 1) <= STEPS:
            look()
        elif steps >= PATIENCE:
            raise never_ends(steps)
    return [
        _normaliser(np.concatenate(each or [np.zeros((1, agent.observation_size))]))
        for each, agent in zip(seen, env.agents, strict=True)
    ]


def _normaliser(obs: np.ndarray) -> Normaliser:
    mean, spread = obs.mean(0), np.ptp(obs, 0)
    deviation = np.maximum(obs.std(0), spread / 6)  # a rare flag must not become huge
    constant = spread <= 1e-12 * np.abs(mean) + 1e-30
    return Normaliser(mean, np.where(constant, np.maximum(np.abs(mean), 1), deviation))
