"""MADDPG (Lowe et al. 2017): networks, action heads, losses, replay, learner and loop."""
