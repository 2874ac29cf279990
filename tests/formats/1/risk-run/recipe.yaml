description: Predict a patient's label with Triplet-GCN, beside five usual models.
pipeline: triplet
trainer: {}
workers: auto
shared: false
data: diabetes
table:
  label: died
  positive: null
  patient: null
  stay: null
  time: null
  feature: null
  value: null
  features: null
  categorical: []
  ignore: []
  keep: []
  lead_hours: 6.0
  window_hours: 24.0
  controls: 2
  first_hours: 0.0
  patients: 200
  date_format: null
  sheet: null
model:
  transductive: false
  width: 4
  members: 1
extended: true
updates: 10
baselines: []
splits: 2
test_share: 0.3
trials: 1
seed: 0
