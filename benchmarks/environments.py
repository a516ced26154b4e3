"""Opens and plays the well-known families of environments, as `maddpg-tf check` does.

    pip install ".[mpe2,atari,grids]" "pettingzoo[all]" "gymnasium[box2d,mujoco,jax]"
    pip install lbforaging rware gymnasium-robotics vmas
    python benchmarks/environments.py

It writes results/environments.csv. A package that is missing shows there as a refusal.
"""

import contextlib
import csv
import importlib.metadata
import shlex
import tempfile
import warnings
from pathlib import Path

from maddpg_tf.cli.check import settings_of
from maddpg_tf.envs.loading.opening import open_env
from maddpg_tf.envs.probing.trial import random_play
from maddpg_tf.errors import UserError

OUTPUT = Path(__file__).resolve().parents[1] / "results" / "environments.csv"
MAMUJOCO = "gymnasium_robotics.mamujoco_v1:parallel_env --option scenario=HalfCheetah"
VMAS = (
    "vmas:make_env --option scenario=balance --option num_envs=1 --option max_steps=100 "
    "--option wrapper=gymnasium --option terminated_truncated=True"
)
# By family and the package that it comes in: what follows --env.
FAMILIES = {
    ("MPE", "mpe2"): [
        "mpe2.simple_spread_v4:parallel_env",
        "mpe2.simple_spread_v4:parallel_env --option continuous_actions=True",
    ],
    ("PettingZoo SISL", "pettingzoo"): ["sisl/multiwalker-v10", "sisl/pursuit-v6"],
    ("PettingZoo Butterfly", "pettingzoo"): [
        "butterfly/knights_archers_zombies-v11",
        "butterfly/pistonball-v6",
        "butterfly/cooperative_pong-v6",
    ],
    ("PettingZoo Classic", "pettingzoo"): [
        "classic/tictactoe-v3",
        "classic/connect_four-v3",
        "classic/rps-v2",
        "classic/chess-v6",
        "classic/go-v6 --option board_size=9",
        "classic/hanabi-v5",
        "classic/leduc_holdem-v4",
        "classic/texas_holdem-v4",
        "classic/texas_holdem_no_limit-v6",
    ],
    ("PettingZoo Atari", "pettingzoo"): ["atari/pong-v3 --option obs_type=ram", "atari/pong-v3"],
    ("Level-Based Foraging", "lbforaging"): ["Foraging-8x8-2p-2f-coop-v3"],
    ("Robot Warehouse", "rware"): ["rware-tiny-2ag-v2 --done-is-timeout"],
    ("MaMuJoCo", "gymnasium-robotics"): [f"{MAMUJOCO} --option agent_conf=2x3"],
    ("VMAS", "vmas"): [VMAS],
    ("Gymnasium Classic Control", "gymnasium"): ["Pendulum-v1", "CartPole-v1"],
    ("Gymnasium Toy Text", "gymnasium"): ["Taxi-v4", "Blackjack-v1"],
    ("Gymnasium Box2D", "gymnasium"): ["LunarLander-v3", "CarRacing-v3"],
    ("Gymnasium MuJoCo", "gymnasium"): ["HalfCheetah-v5"],
    ("Gymnasium on JAX", "gymnasium"): ["phys2d/CartPole-v1", "tabular/Blackjack-v0"],
    ("Atari", "ale-py"): ["ALE/Pong-v5", "Pong-v4 --option obs_type=ram"],
    ("MinAtar", "minatar"): ["MinAtar/Breakout-v1"],
    ("MiniGrid and BabyAI", "minigrid"): ["MiniGrid-Empty-5x5-v0", "BabyAI-GoToRedBall-v0"],
}


def outcome(command: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            with contextlib.closing(open_env(settings_of(shlex.split(command)))) as env:
                trial = random_play(env)
        except UserError as error:
            return f"Refused: {error}"
        except Exception as error:
            return f"Fails: {error!r}"
    count = len(env.agents)
    features = {
        f"{count} agents" if count > 1 else "1 agent": True,
        "turns": trial.waiting,
        "masks": any(agent.mask is not None for agent in env.agents),
        "state": trial.state is not None,
    }
    return f"Runs: {', '.join(name for name, has in features.items() if has)}."


def version(package: str) -> str:
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:
        return f"{package} is not installed"


if __name__ == "__main__":
    rows = [["family", "package", "command", "outcome"]]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # MuJoCo writes a log
        for (family, package), environments in FAMILIES.items():
            for command in (f"--env {each}" for each in environments):
                rows.append([family, version(package), command, outcome(command)])
                print(*rows[-1], sep=" | ", flush=True)
    with OUTPUT.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)
