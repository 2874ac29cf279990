"""The recipe that predicts a patient's label with Triplet-GCN, beside the usual models."""

from sepsis.pipelines.triplet.pipeline import run
from sepsis.pipelines.triplet.recipe import TripletRecipe

RECIPE = TripletRecipe

__all__ = ["RECIPE", "run"]
