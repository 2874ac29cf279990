"""Recipes that learn policies and judge them."""

from sepsis.pipelines.policies.pipeline import run
from sepsis.pipelines.policies.recipe import PolicyRecipe

__all__ = ["RECIPE", "run"]

RECIPE = PolicyRecipe
