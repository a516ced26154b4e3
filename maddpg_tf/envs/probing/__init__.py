"""Trying an environment out: the trial before training, and `check`."""
