"""A file for each way in which environments hand over their values. Each recognises itself."""
