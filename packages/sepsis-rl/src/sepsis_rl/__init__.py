"""Offline reinforcement learners on one fast loop."""
