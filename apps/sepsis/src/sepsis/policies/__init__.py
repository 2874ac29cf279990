"""Finished policies: their advice, their value, and files of either."""
