"""MAPPO and IPPO, on the networks, the teams and the players of the folder `maddpg`."""
