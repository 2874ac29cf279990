"""The one threshold behind everything that may be shared."""

FEWEST = 11  # A statistic or centroid of fewer patients would come close to one patient's row.
