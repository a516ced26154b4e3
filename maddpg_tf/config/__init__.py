"""Settings and recipes. Nothing here imports TensorFlow."""
