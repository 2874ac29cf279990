# The columns that mimic_sepsis, the AI Clinician and its CMU port write, without their prefixes
# ("o:" and so on). Letter case does not matter.

# Their name: [ours, its unit once converted]
features:
  gender: [gender]
  age: [age, years]
  re_admission: [readmission]
  elixhauser: [elixhauser]
  HR: [heart_rate, /min]
  SysBP: [sbp, mmHg]
  MeanBP: [map, mmHg]
  DiaBP: [dbp, mmHg]
  RR: [resp_rate, /min]
  Temp_C: [temperature, °C]
  FiO2_1: [fio2, "%"]
  Potassium: [potassium, mmol/L]
  Sodium: [sodium, mmol/L]
  Chloride: [chloride, mmol/L]
  Glucose: [glucose, mg/dL]
  Magnesium: [magnesium, mg/dL]
  Calcium: [calcium, mg/dL]
  Hb: [hemoglobin, g/dL]
  WBC_count: [wbc, 10^9/L]
  Platelets_count: [platelets, 10^9/L]
  PTT: [ptt, s]
  PT: [pt, s]
  Arterial_pH: [ph]
  paO2: [pao2, mmHg]
  paCO2: [paco2, mmHg]
  Arterial_BE: [base_excess, mmol/L]
  HCO3: [bicarbonate, mmol/L]
  Arterial_lactate: [lactate, mmol/L]
  PaO2_FiO2: [pao2_fio2, mmHg]
  SpO2: [spo2, "%"]
  BUN: [bun, mg/dL]
  Creatinine: [creatinine, mg/dL]
  SGOT: [ast, U/L]
  SGPT: [alt, U/L]
  Total_bili: [bilirubin_total, mg/dL]
  INR: [inr]
  GCS: [gcs_total, points]
  Weight_kg: [weight, kg]
  mechvent: [ventilated]
  SOFA: [sofa, points]
  SIRS: [sirs, points]
  Shock_Index: [shock_index]
  input_4hourly: &fluid [previous_fluid, mL]
  input_4hourly_tev: *fluid
  input_step: *fluid
  max_dose_vaso: [previous_vasopressor, mcg/kg/min]
  output_4hourly: &urine [urine, mL]
  output_step: *urine
  cumulated_balance: &balance [fluid_balance, mL]
  cumulated_balance_tev: *balance
  input_total: &total [fluid_total, mL]
  input_total_tev: *total
  output_total: [urine_total, mL]
  Ionised_Ca: [calcium_ionized, mmol/L]
  CO2_mEqL: [total_co2, mmol/L]
  Albumin: [albumin, g/dL]
  # The CMU port alone has these.
  RASS: [rass, points]
  CVP: [cvp, mmHg]
  PAPsys: [pap_sys, mmHg]
  PAPmean: [pap_mean, mmHg]
  PAPdia: [pap_dia, mmHg]
  CI: [cardiac_index, L/min/m²]
  SVR: [svr]
  O2flow: [o2_flow, L/min]
  PEEP: [peep, cmH₂O]
  TidalVolume: [tidal_volume, mL]
  MinuteVentil: [minute_volume, L/min]
  PAWmean: [paw_mean, cmH₂O]
  PAWpeak: [paw_peak, cmH₂O]
  PAWplateau: [paw_plateau, cmH₂O]
  Direct_bili: [bilirubin_direct, mg/dL]
  Total_protein: [total_protein, g/dL]
  Troponin: [troponin, ng/mL]
  CRP: [crp, mg/L]
  Ht: [hematocrit, "%"]
  RBC_count: [rbc, 10^12/L]
  ACT: [act, s]
  ETCO2: [etco2, mmHg]
  SvO2: [svo2, "%"]

# The first is the default, as in the AI Clinician's paper.
outcomes:
  90d: [mortality_90d, morta_90]
  hospital: [died_in_hosp]
  48h: [died_within_48h_of_out_time]

delay: delay_end_of_record_and_discharge_or_death

unused:
  - traj
  - charttime
  - timestep
  - reward  # says no more than the outcome
  - presumed_onset
  - median_dose_vaso
  - Temp_F  # the same as Temp_C
  - FiO2_100  # the same as FiO2_1
  - Interface  # a mean of category codes
  - Height_cm  # mixes inches and centimetres
