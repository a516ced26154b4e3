"""What concerns the machine: XLA, processes and signals."""
