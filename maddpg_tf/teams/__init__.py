"""What the families of learners share: who learns, their networks, and how they act."""
