"""Stable-Baselines3's A2C with the network and rollouts of the `vectors` recipe, in two copies.

asynchronous.py runs this with the Python that has the peer, and names the kind of vector env.
"""

import sys

import torch
from stable_baselines3 import A2C
from stable_baselines3.common import env_util, vec_env

if __name__ == "__main__":
    torch.set_num_threads(1)
    env = env_util.make_vec_env("CartPole-v1", 2, vec_env_cls=getattr(vec_env, sys.argv[1]))
    model = A2C("MlpPolicy", env, n_steps=20, seed=0, device="cpu")  # 64-64 tanh, twice
    for _ in range(100):
        model.learn(2000, reset_num_timesteps=False)
        print(f"steps {model.num_timesteps}", flush=True)
