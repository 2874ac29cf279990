"""A module for each kind of recipe: `RECIPE`, its settings, and `run(recipe, folder)`."""
