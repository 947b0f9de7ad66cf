"""Rewrite the stage from a text file to its first shuffle or action as a fold."""
