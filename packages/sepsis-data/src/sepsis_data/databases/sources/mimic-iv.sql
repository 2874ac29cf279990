-- name: prepare
CREATE VIEW icu AS
SELECT
    i.stay_id::BIGINT AS stay, i.subject_id::BIGINT AS patient, i.hadm_id::BIGINT AS admission,
    seconds(i.intime) AS origin, seconds(i.outtime) AS left_icu, p.gender,
    coalesce(a.race, a.ethnicity) AS ethnicity,
    p.anchor_age::DOUBLE + year(a.admittime::TIMESTAMP) - p.anchor_year::DOUBLE AS age,
    seconds(p.dod) AS day_of_death,
    -- Version 1.0, the only one with `ethnicity`, has no deaths outside the hospital.
    (SELECT count(v.ethnicity) = 0 FROM admissions AS v) AS followed_up
FROM icustays AS i
LEFT JOIN patients AS p ON p.subject_id::BIGINT = i.subject_id::BIGINT
LEFT JOIN admissions AS a ON a.hadm_id::BIGINT = i.hadm_id::BIGINT;

-- name: chartevents
SELECT link, item, seconds(charttime) AS time, valuenum::DOUBLE AS value, value AS text FROM raw;

-- name: labevents
SELECT
    link, item, seconds(charttime) AS time, seconds(storetime) AS known,
    valuenum::DOUBLE AS value, value AS text, valueuom AS unit, specimen_id::BIGINT AS specimen,
    coalesce(hadm_id::BIGINT, 0) AS admission
FROM raw;

-- name: prescriptions
SELECT link, item, seconds(starttime) AS time, 1 AS value
FROM raw
WHERE concept <> 'steroid' AND is_systemic(drug, route, drug_type)
UNION ALL BY NAME
SELECT
    link, item, seconds(starttime) AS time, coalesce(seconds(stoptime), time) AS until,
    -- An order without a daily count is given as needed, so its doses are unknown.
    hours(24) // nullif(doses_per_24_hrs::DOUBLE, 0) AS every,
    if(every IS NULL, NULL, number(dose_val_rx)) AS value,
    coalesce(dose_unit_rx, 'none') AS unit
FROM raw
WHERE concept = 'steroid' AND is_systemic(drug, route, drug_type) AND is_oral_or_injected(route);

-- name: diagnoses_icd
SELECT link, item, seq_num::DOUBLE AS value, icd_version::INT || ' ' || trim(icd_code) AS text
FROM raw;
