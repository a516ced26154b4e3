"""The arithmetic of training on tag and nothing else, as products of large matrices.

peers.py runs this on one core. No program that makes the original's updates can be faster.
"""

import itertools

import numpy as np

FLOP_PER_EPISODE = 0.55e9 / 4  # four agents with batches of 1,024, after every four episodes
SIZE, PRODUCTS = 1024, 16

matrix = np.ones((SIZE, SIZE), np.float32)
for turn in itertools.count(1):
    for _ in range(PRODUCTS):
        np.matmul(matrix, matrix)
    print(f"episodes {round(turn * PRODUCTS * 2 * SIZE**3 / FLOP_PER_EPISODE)}")
