"""Analyses of any policy on any cohort. Each returns tables, and draws nothing."""
