description: Do the clinicians' actions help to predict what happens next? Ask before
  learning a policy.
pipeline: influence
trainer:
  max_epochs: 1
workers: 1
shared: false
data: cohort
cohort: {}
seed: 0
split:
- 0.55
- 0.15
- 0.3
features:
- all
- comorbidities
severity:
- sbp
doses: null
horizons:
- 2
seeds:
- 0
separate: false
least_gain: 0.005
imputer:
  model:
    class_path: sepsis_encoders.imputer.Imputer
    init_args:
      depth: 2
      width: 64
      heads: 4
      hidden: 0.15
      lr: 0.003
  data:
    batch_size: 32
  trainer:
    max_epochs: 20
    check_val_every_n_epoch: 1
    max_steps: 1000
dynamics:
  model:
    class_path: sepsis_encoders.dynamics.Dynamics
    init_args:
      depth: 1
      width: 4
      heads: 2
      proxy_weight: 0.1
      lr: 0.005
  data:
    class_path: sepsis_data.forecasts.ForecastData
    init_args:
      batch_steps: 1024
  trainer:
    max_epochs: 20
    max_steps: 600
cloning:
  model:
    class_path: sepsis_encoders.dynamics.DoseCloning
    init_args:
      ahead: 6
      depth: 1
      width: 4
      heads: 2
      lr: 0.005
  data:
    class_path: sepsis_data.forecasts.ForecastData
    init_args:
      batch_steps: 1024
  trainer:
    max_epochs: 20
    max_steps: 600
