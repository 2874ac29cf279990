"""The model-based estimator: a Markov chain on learned states, built from counted moves."""
