description: GraphSAGE, discrete BCQ, an evaluation and a report, in brief.
data: icu-sepsis
seed: 0
features: all
encoders:
  sage:
    config: encoders/sage.yaml
    trainer: {max_steps: 1530} # 15 epochs of the default data; a small cohort gets up to 200
learners:
  bcq:
    config: learners/bcq.yaml
    trainer: {max_epochs: 20} # of 500 updates each
