"""ICU databases, tables and simulators as cohorts and tensors."""
