"""Triplet-GCN: graph convolutions over patients, their features, and the values between them."""

from sepsis_graphs.triplet.module import TripletGCN

__all__ = ["TripletGCN"]
