"""The run folder, and the original's files. This package only stores."""
