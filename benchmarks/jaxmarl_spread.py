"""JaxMARL's PQN-VDN on spread, at the settings that it ships for that game.

to_return.py runs this with the Python that has JaxMARL, and gives a checkout, a seed and an episode
of ours. JaxMARL's spread has a step more than the original's, and moves an agent before it applies
the force. Both are changed here, and the episode must then repeat. It reports greedy returns.
"""

import json
import runpy
import sys
from pathlib import Path

import jax
import numpy as np
import yaml
from jaxmarl.environments.mpe.simple_spread import SimpleSpreadMPE
from jaxmarl.wrappers.baselines import LogWrapper

STEPS, AGENTS, EPISODES_IN_A_REPORT = 25, 3, 1000


class Original(SimpleSpreadMPE):
    def __init__(self) -> None:
        super().__init__(max_steps=STEPS - 1)

    def _integrate_state(self, force, position, *rest):
        _, velocity = super()._integrate_state(force, position, *rest)
        return position + self.dt * velocity, velocity


def as_ours(mean_return: float) -> float:
    """JaxMARL halves an agent's reward, and does not count that the agent touches itself.

    In the original, every agent is paid the sum of all three.
    """
    return AGENTS**2 * (2 * mean_return - STEPS)


def check_game(env: Original, episode: dict) -> None:
    key, total, ends = jax.random.PRNGKey(0), 0.0, []
    state = env.reset(key)[1].replace(p_pos=np.float32(episode["positions"]))
    for choices in episode["choices"]:
        actions = dict(zip(env.agents, choices, strict=True))
        _, state, rewards, done, _ = env.step_env(key, state, actions)
        total += np.mean([*rewards.values()])
        ends.append(bool(done["__all__"]))
    if ends != [False] * (STEPS - 1) + [True] or not np.isclose(as_ours(total), episode["return"]):
        sys.exit(f"The games differ: {as_ours(total)} against {episode['return']}.")


def report(metrics: dict, step: int) -> None:
    if step % every == 0:
        score = as_ours(metrics["test_returned_episode_returns"])
        print(f"episodes {metrics['env_step'] // STEPS} return_total {score:.2f}", flush=True)


baselines, seed, episode = Path(sys.argv[1], "baselines/QLearning"), *map(json.loads, sys.argv[2:])
check_game(Original(), episode)
config = yaml.safe_load((baselines / "config/alg/pqn_vdn_ff_mpe.yaml").read_text())
config["TOTAL_TIMESTEPS"] = total = float(config["TOTAL_TIMESTEPS"])
per_update = config["NUM_ENVS"] * config["NUM_STEPS"]
every = EPISODES_IN_A_REPORT * STEPS // per_update
config |= {"WANDB_MODE": "offline", "TEST_INTERVAL": (every + 0.5) / (total // per_update)}
pqn = runpy.run_path(str(baselines / "pqn_vdn_ff.py"))
pqn["wandb"].log = report
train = pqn["make_train"](config, LogWrapper(Original()))
jax.block_until_ready(jax.jit(train)(jax.random.PRNGKey(seed)))
