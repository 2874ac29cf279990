model:
  class_path: sepsis_graphs.triplet.TripletGCN
data:
  class_path: sepsis_data.patients.datamodule.PatientData
  init_args:
    source: icu-sepsis
trainer:
  max_epochs: 15
