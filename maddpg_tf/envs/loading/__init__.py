"""From a name or a file to the object that is the environment."""
