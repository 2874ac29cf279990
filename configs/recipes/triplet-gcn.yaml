description: Predict a patient's label with Triplet-GCN, beside five usual models.
pipeline: triplet
data: icu-sepsis
table:
  label: null # by default a column named label, sepsis, SepsisLabel, outcome or died
  lead_hours: 6 # where the label turns on at an onset: the hours before it that stay unseen
  controls: 2 # matched to each such case
model:
  transductive: false # true is the paper's form: test patients are in the graph, unlabelled
extended: true # false is the paper's graph and its single network
baselines: [knn, svm, xgboost, random-forest, logistic-regression] # and paper-gcn, if listed
splits: 10
test_share: 0.3
trials: 4 # the settings that each model may try on each split
seed: 0
