description: Every off-policy estimator against the truth, in simulated worlds.
pipeline: estimators
study:
  worlds: [perfusion, perfusion-null, icu-sepsis]
  fits: 1 # draws of a world's structure, and of the other stays on which policies are learned
  logs: 3 # judged logs for each fit
  sampling_logs: 3 # of those, how many get importance sampling too
  fqe_logs: 1 # and how many get FQE and the doubly robust estimators
  seed: 0
