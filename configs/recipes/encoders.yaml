description: Every encoder side by side, with the same learner, seeds and number of updates.
data: diabetes
seed: 0
encoders:
  identity: {config: encoders/identity.yaml, trainer: &budget {max_epochs: 200, max_steps: 1000, check_val_every_n_epoch: 1}}
  ae: {config: encoders/ae.yaml, trainer: *budget}
  rnn: {config: encoders/rnn.yaml, trainer: *budget}
  ais: {config: encoders/ais.yaml, trainer: *budget}
  ddm: {config: encoders/ddm.yaml, trainer: *budget}
  dst: {config: encoders/dst.yaml, trainer: *budget}
  ode-rnn: {config: encoders/ode-rnn.yaml, trainer: *budget}
  cde: {config: encoders/cde.yaml, trainer: *budget}
  transformer: {config: encoders/transformer.yaml, trainer: *budget}
  sage: {config: encoders/sage.yaml, trainer: *budget}
  sage-actions: {config: encoders/sage-actions.yaml, trainer: *budget}
  gatv2: {config: encoders/gatv2.yaml, trainer: *budget}
  feature-graph: {config: encoders/feature-graph.yaml, trainer: *budget}
  recurrent-graph: {config: encoders/recurrent-graph.yaml, trainer: *budget}
learners:
  bcq:
    config: learners/bcq.yaml
    model: {threshold: 0.05}
    trainer: {max_epochs: 20, check_val_every_n_epoch: 2}
