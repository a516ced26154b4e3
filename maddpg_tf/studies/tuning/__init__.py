"""`tune`: a search for better settings, and its confirmation on fresh seeds."""
