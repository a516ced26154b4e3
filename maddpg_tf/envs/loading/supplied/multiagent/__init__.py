"""The interface of multiagent-particle-envs, for scenario files that were written against it."""
