description: The graph-encoder paper's appendices, on sizes, action injection and untrained encoders.
data: icu-sepsis
seed: 0
cohort: # for a database
  window: paper
  first_stay_only: true
  min_steps: 2
  vasopressor_factors: legacy
  fluid_factors: saline
features: paper
encoders:
  sage-2x64: {config: encoders/sage.yaml}
  sage-3x64: {config: encoders/sage.yaml, model: {depth: 3}}
  sage-2x128: {config: encoders/sage.yaml, model: {width: 128}}
  sage-3x128: {config: encoders/sage.yaml, model: {depth: 3, width: 128}}
  gatv2-1x64: {config: encoders/gatv2.yaml}
  gatv2-2x64: {config: encoders/gatv2.yaml, model: {depth: 2}}
  gatv2-3x64: {config: encoders/gatv2.yaml, model: {depth: 3}}
  sage-no-injection: {config: encoders/sage.yaml, model: {inject_action: false}}
  untrained-ae: {config: encoders/ae.yaml, model: {trained: false}, trainer: {max_epochs: 10}}
  untrained-sage: {config: encoders/sage.yaml, model: {trained: false}, trainer: {max_epochs: 10}}
  untrained-gatv2: {config: encoders/gatv2.yaml, model: {trained: false}, trainer: {max_epochs: 10}}
behaviour: {config: learners/cloning.yaml}
learners:
  bcq:
    config: learners/bcq.yaml
    encoders: [untrained-ae, untrained-sage, untrained-gatv2] # the others compare by their loss
    model: {seeds: [1234, 25, 32, 2020]}
    data: {scored: test}
