"""What `sepsis run` does for each kind of recipe: a module with `run(recipe, folder)`."""
