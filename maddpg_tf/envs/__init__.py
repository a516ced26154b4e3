"""What a learner needs of an environment, and the adapters that supply it."""
