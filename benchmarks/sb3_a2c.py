"""Stable-Baselines3's A2C in two copies, with the network and the rollouts of our recipe.

asynchronous.py runs this with the Python that has the peer. It names the task, CartPole or Pong,
and the kind of vector env.
"""

import sys

import gymnasium
import torch
from stable_baselines3 import A2C
from stable_baselines3.common import env_util, torch_layers, vec_env
from torch import nn


class OfMnih(torch_layers.BaseFeaturesExtractor):
    """The network of the `mnih` recipe, which is smaller than the peer's own."""

    def __init__(self, space: gymnasium.Space) -> None:
        super().__init__(space, 256)
        self.layers = nn.Sequential(
            *(nn.Conv2d(4, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(32 * 9 * 9, 256), nn.ReLU()),
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.layers(frames)


if __name__ == "__main__":
    task, kind = sys.argv[1], getattr(vec_env, sys.argv[2])
    if task == "CartPole":
        torch.set_num_threads(1)
        env = env_util.make_vec_env("CartPole-v1", 2, vec_env_cls=kind)
        model, turn = A2C("MlpPolicy", env, n_steps=20, seed=0, device="cpu"), 2000  # 64-64 tanh
    else:
        torch.set_num_threads(2 if kind is vec_env.DummyVecEnv else 1)
        env = env_util.make_atari_env("ale_py:PongNoFrameskip-v4", 2, vec_env_cls=kind)
        env, network = vec_env.VecFrameStack(env, 4), {"features_extractor_class": OfMnih}
        model, turn = A2C("CnnPolicy", env, policy_kwargs=network, seed=0, device="cpu"), 1000
    for _ in range(100):
        model.learn(turn, reset_num_timesteps=False)
        print(f"steps {model.num_timesteps}", flush=True)
