"""A run of any family, from its request to its last checkpoint."""
