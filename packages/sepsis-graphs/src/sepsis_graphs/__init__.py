"""Trajectory graphs and prefix-sharing graph layers."""
