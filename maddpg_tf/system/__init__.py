"""What concerns the machine: XLA, devices, processes, signals, memory and cores."""
