description: Every encoder side by side, with the same learner, seeds and number of updates.
data: diabetes
seed: 0
encoders:
  identity:
    config: encoders/identity.yaml
    trainer: &budget {max_epochs: 200, max_steps: 700, check_val_every_n_epoch: 1}
  ae:
    config: encoders/ae.yaml
    model: &terms {latent: 32, lr: 0.003, inject_action: true}
    trainer: *budget
  rnn: # with the action injected it would be AIS
    config: encoders/rnn.yaml
    model: {<<: *terms, inject_action: false}
    trainer: *budget
  ais: {config: encoders/ais.yaml, model: *terms, trainer: *budget}
  ddm: {config: encoders/ddm.yaml, model: *terms, trainer: *budget}
  dst: {config: encoders/dst.yaml, model: *terms, trainer: *budget}
  ode-rnn: {config: encoders/ode-rnn.yaml, model: *terms, trainer: *budget}
  cde: {config: encoders/cde.yaml, model: *terms, trainer: *budget}
  transformer: {config: encoders/transformer.yaml, model: *terms, trainer: *budget}
  sage: {config: encoders/sage.yaml, model: *terms, trainer: *budget}
  sage-actions: {config: encoders/sage-actions.yaml, model: *terms, trainer: *budget}
  gatv2: {config: encoders/gatv2.yaml, model: *terms, trainer: *budget}
  feature-graph: {config: encoders/feature-graph.yaml, model: *terms, trainer: *budget}
  recurrent-graph: {config: encoders/recurrent-graph.yaml, model: *terms, trainer: *budget}
learners:
  bcq:
    config: learners/bcq.yaml
    model: {threshold: 0.05}
    trainer: {max_epochs: 20, check_val_every_n_epoch: 2}
