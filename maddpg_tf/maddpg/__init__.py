"""MADDPG (Lowe et al. 2017) and its variants."""
