"""Causal state encoders for patient trajectories."""
