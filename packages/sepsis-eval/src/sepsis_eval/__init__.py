"""Off-policy evaluation with honest intervals."""
