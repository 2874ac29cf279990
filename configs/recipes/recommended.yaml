description: The best policy that we know how to learn, judged on every patient.
data: icu-sepsis
seed: 0
folds: 3
encoders:
  identity: {config: encoders/identity.yaml}
learners:
  shrunk: {config: learners/shrunk.yaml}
  cautious:
    config: learners/shrunk.yaml
    model: {caution: 100, gate: 30}
  cql:
    config: learners/cql.yaml
    model: {seeds: [1234]}
    trainer: {max_epochs: 20}
  clone: {config: learners/clinicians.yaml}
prefer: identity-shrunk # unless another is clearly better on the validation patients
refit: true
