"""MAPPO and IPPO (Yu et al. 2022)."""
