"""What the families of learners share: records, protocols, and the counting of episodes."""
