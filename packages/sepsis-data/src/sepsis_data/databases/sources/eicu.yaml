title: eICU
outcomes: [hospital, icu]
# Cultures were hardly collected, so antibiotic treatment or an admission for sepsis stands alone.
infection: antibiotic
# Infusions have no end. Nine in ten norepinephrine entries of the demo follow the last within 3 h.
rate_hold_hours: 3
unlabelled_gases_are_arterial: true
signs_of_charting:
  fluid: [fluid]
  vasopressor:
    [norepinephrine, epinephrine, phenylephrine, dopamine, dobutamine, vasopressin, other_infusion]
  steroid: [steroid, other_medication]

tables:
  patient:
    columns: [patientunitstayid, patienthealthsystemstayid, uniquepid, hospitalid, gender, age,
              admissionweight, "admissionheight?", unitvisitnumber, unitdischargeoffset,
              unitdischargestatus, hospitaldischargeoffset, hospitaldischargestatus, "ethnicity?"]
  admission_diagnosis:
    file: patient
    link: &stay {stay_id: patientunitstayid}
    key: [apacheadmissiondx]
    columns: []
  vitalperiodic: {link: *stay, wide: true, columns: [observationoffset]}
  vitalaperiodic: {link: *stay, wide: true, columns: [observationoffset]}
  nursecharting:
    link: *stay
    key: [nursingchartcelltypevalname, nursingchartcelltypevallabel]
    columns: [nursingchartoffset, nursingchartvalue]
    optional: true
  physicalexam:
    link: *stay
    key: [physicalexampath]
    columns: [physicalexamoffset, physicalexamvalue]
    optional: true
  lab:
    link: *stay
    key: [labname]
    columns: [labresultoffset, labresultrevisedoffset, labresult, labmeasurenamesystem]
  respiratorycharting:
    link: *stay
    key: [respchartvaluelabel]
    columns: [respchartoffset, respchartvalue]
  intakeoutput:
    link: *stay
    key: [cellpath]
    columns: [intakeoutputoffset, cellvaluenumeric]
  infusiondrug:
    link: *stay
    key: [drugname]
    columns: [infusionoffset, drugrate, drugamount, volumeoffluid, patientweight]
  medication:
    link: *stay
    key: [drugname, drughiclseqno]
    columns: [drugstartoffset, drugstopoffset, drugordercancelled, dosage, routeadmin, frequency,
              prn]
  treatment: {link: *stay, key: [treatmentstring], columns: [treatmentoffset], optional: true}
  careplangeneral: {link: *stay, key: [cplitemvalue], columns: [cplitemoffset], optional: true}
  diagnosis: {link: *stay, columns: [icd9code, "diagnosispriority?"], optional: true}

# What the option `numeric_items` reads.
numeric:
  vitalperiodic:
    link: *stay
    columns: [observationoffset, temperature, sao2, heartrate, respiration, systemicsystolic,
              systemicdiastolic, systemicmean, "cvp?", "etco2?", "pasystolic?", "padiastolic?",
              "pamean?", "st1?", "st2?", "st3?", "icp?"]
  vitalaperiodic:
    link: *stay
    columns: [observationoffset, noninvasivesystolic, noninvasivediastolic, noninvasivemean,
              "paop?", "cardiacoutput?", "cardiacinput?", "svr?", "svri?", "pvr?", "pvri?"]
  nursecharting:
    link: *stay
    key: [nursingchartcelltypevallabel, nursingchartcelltypevalname]
    columns: [nursingchartoffset, "nursingchartentryoffset?", nursingchartvalue]
  lab:
    link: *stay
    key: [labname, labmeasurenamesystem]
    columns: [labresultoffset, labresultrevisedoffset, labresult]
  respiratorycharting:
    link: *stay
    key: [respchartvaluelabel]
    columns: [respchartoffset, "respchartentryoffset?", respchartvalue]
  intakeoutput:
    link: *stay
    key: [cellpath]
    columns: [intakeoutputoffset, "intakeoutputentryoffset?", cellvaluenumeric]
  infusiondrug: {link: *stay, key: [drugname], columns: [infusionoffset, drugrate], at_once: true}

items:
  admission_diagnosis:
    sepsis_admission: [{pattern: ^sepsis}]
  vitalperiodic:
    heart_rate: [heartrate]
    resp_rate: [respiration]
    spo2: [sao2]
    temperature: [temperature]
    sbp: [systemicsystolic]
    map: [systemicmean]
    dbp: [systemicdiastolic]
  vitalaperiodic:
    sbp: [noninvasivesystolic]
    map: [noninvasivemean]
    dbp: [noninvasivediastolic]
  nursecharting:
    heart_rate: [Heart Rate]
    resp_rate: [Respiratory Rate]
    spo2: [O2 Saturation]
    temperature: [Temperature (C), Temperature (F)]
    sbp: [Invasive BP Systolic, Non-Invasive BP Systolic]
    map: [Invasive BP Mean, Non-Invasive BP Mean]
    dbp: [Invasive BP Diastolic, Non-Invasive BP Diastolic]
    gcs_total: [GCS Total, Score (Glasgow Coma Scale)]
    gcs_eye: [Eyes]
    gcs_motor: [Motor]
    gcs_verbal: [Verbal]
  physicalexam:
    gcs_total: [{pattern: '/GCS/\d+$'}]
    gcs_eye: [{pattern: '/GCS/Eyes\sScore/'}]
    gcs_motor: [{pattern: '/GCS/Motor\sScore/'}]
    gcs_verbal: [{pattern: '/GCS/Verbal\sScore/'}]
  lab:
    potassium: [potassium]
    sodium: [sodium]
    chloride: [chloride]
    glucose: [glucose, bedside glucose]
    magnesium: [magnesium]
    calcium: [calcium]
    hemoglobin: [Hgb]
    wbc: [WBC x 1000]
    bands: [-bands]
    platelets: [platelets x 1000]
    ptt: [PTT]
    pt: [PT]
    inr: [PT - INR]
    ph: [pH]
    pao2: [paO2]
    paco2: [paCO2]
    base_excess: [Base Excess, Base Deficit]
    fio2: [FiO2]
    bicarbonate: [bicarbonate, HCO3]
    lactate: [lactate]
    bun: [BUN]
    creatinine: [creatinine]
    ast: [AST (SGOT)]
    alt: [ALT (SGPT)]
    bilirubin_total: [total bilirubin]
  respiratorycharting:
    fio2: [FiO2, FIO2 (%)]
    o2_flow: [LPM O2, {id: O2 Device, values: {None (Room air): 0}}]
    ventilator:
      - {id: Vent Rate, otherwise: 1}
      - {id: Tidal Volume (set), otherwise: 1}
      - {id: Plateau Pressure, otherwise: 1}
      - {id: O2 Device, values: {Ventilator: 1}, otherwise: 0}
      - {id: RT Vent On/Off, values: {Start: 1, Continued: 1, "Off": 0}}
  intakeoutput:
    weight: [{pattern: 'Bodyweight\s\(kg\)$'}]
    urine:
      - pattern: >-
          \|Output\s\(ml\)\| (?! .*(count|occurrence|unmeasured|stool|incontinen|irrig|\#))
          .*(urin|foley|void|nephrostomy|ureth|condom|straight\s*cath|indwelling)
    # Labels are each hospital's own. Carriers count; feeds, flushes, PCA pumps and totals do not.
    fluid:
      - {pattern: '\|Intake\s.*\| [^|]* (25\s*%\s*albumin | albumin[^|]*25\s*%) [^|]*$', saline: 5}
      - {pattern: '\|Intake\s.*\| [^|]* hypertonic [^|]*$', saline: 3}
      - pattern: >-
          \|Intake\s\(ml\)\| (?!Nutrition) (.*\|)? (?! .*(flush|tube|oral|irrig|epidural|pca|total))
          [^|]* (0?\.45 | 1/2\s*NS) [^|]*$
        saline: 0.5
      - pattern: >-
          \|Intake\s\(ml\)\| (?!Nutrition) (.*\|)? (?! .*(flush|tube|oral|irrig|epidural|pca|total))
          [^|]* ((\b|\d)(NS|LR)\b | saline | nacl | sodium\schloride | ringer | plasma | normosol
          | albumin | rbc | red\sblood | blood\sproduct | ffp | platelet | cryo | crystalloid
          | expander | \bIVF\b | ivpb | I\.V\.$ | \bIV\s(amount|intake|solution|fluid))
          [^|]*$
  infusiondrug:
    norepinephrine: [{pattern: 'norepi | levophed | \blevo\b'}]
    epinephrine: [{pattern: 'epinephrine | epinepherine | ^epi\b'}]
    phenylephrine: [{pattern: 'phenylephrine | neo.?syn'}]
    dopamine: [{pattern: dopamine}]
    dobutamine: [{pattern: dobu}]
    vasopressin: [{pattern: vasopressin}]
    other_infusion: [{pattern: ""}]
  medication:
    # By HICL code too, since many orders have no name. Cefazolin is left out as prophylaxis.
    antibiotic:
      [3996, 4042, 4044, 4157, 4704, 6071, 6334, 8259, 8466, 8738, 10093, 10132, 11254, 12383,
       12384, 32900, 33094, 37021, 37442,
       {pattern: 'cillin | penem | floxacin | cycline | \bcef(?!azolin) | azithro | clarithro
          | vancomycin | vancocin | clindamycin | gentamicin | tobramycin | amikacin | daptomycin
          | metronidazole | linezolid | aztreonam | sulfamethoxazole | zosyn | unasyn | merrem
          | invanz | levaquin | cipro | flagyl | rocephin | maxipime | zithromax | zyvox
          | bactrim'}]
    steroid:
      [2866, 36875, {id: 2876, factor: 5}, {id: 2877, factor: 5}, {id: 36808, factor: 5},
       {id: 2879, factor: 4}, {id: 2888, factor: 26.67}, {id: 2889, factor: 26.67},
       {pattern: methylpred | medrol, factor: 5}, {pattern: prednisone | prednisolone, factor: 4},
       {pattern: dexamethasone | decadron, factor: 26.67}, {pattern: hydrocortisone | cortef}]
    other_medication: [{pattern: ""}]
  treatment:
    antibiotic:
      - {pattern: '^(?!.*prophyla) .*\|(therapeutic\s|systemic\s)?anti(bacterials|biotics)'}
  careplangeneral:
    comfort_care: [Comfort measures only]
    ventilator:
      - {pattern: ^Ventilated}
      - {pattern: ^Spontaneous\s- | ^Non-invasive\sventilation, factor: 0}
  diagnosis:
    diagnosis: [{pattern: ""}]
