"""Holds a stand-in for the `multiagent` package. This folder goes last on the import path."""
