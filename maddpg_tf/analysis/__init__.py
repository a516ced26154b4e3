"""What is done with a run afterwards: scores, curves and pictures."""
