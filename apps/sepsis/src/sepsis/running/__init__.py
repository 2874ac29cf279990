"""A run's folder, its trainings, and the hardware that they go to."""
