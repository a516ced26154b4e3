"""Trained agents: loading them, and forming teams of them."""
