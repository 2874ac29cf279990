"""From a recipe file and `--set` to checked settings."""
