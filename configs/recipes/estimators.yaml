description: Every off-policy estimator against the truth, on both simulators.
pipeline: estimators
study:
  worlds: [icu-sepsis, diabetes]
  fits: 1 # draws of the other stays, on which policies and models are fitted
  logs: 5 # judged logs for each fit
  sampling_logs: 5 # of those, how many get importance sampling too
  fqe_logs: 1 # and how many get FQE and the doubly robust estimators
  seed: 0
