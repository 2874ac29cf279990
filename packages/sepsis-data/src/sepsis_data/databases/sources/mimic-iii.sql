-- name: prepare
CREATE VIEW icu AS
SELECT
    i.icustay_id::BIGINT AS stay, i.subject_id::BIGINT AS patient, i.hadm_id::BIGINT AS admission,
    seconds(i.intime) AS origin, seconds(i.outtime) AS left_icu, p.gender, a.ethnicity,
    (origin - seconds(p.dob)) / hours(365.25 * 24) AS years,
    -- Patients over 89 are recorded as 300 years old; their median age is 91.4.
    if(years > 150, 91.4, round(years, 1)) AS age,
    seconds(p.dod) AS day_of_death,
    true AS followed_up
FROM icustays AS i
LEFT JOIN patients AS p ON p.subject_id::BIGINT = i.subject_id::BIGINT
LEFT JOIN admissions AS a ON a.hadm_id::BIGINT = i.hadm_id::BIGINT;

-- name: chartevents
SELECT link, item, seconds(charttime) AS time, valuenum::DOUBLE AS value, value AS text
FROM raw
WHERE coalesce(error::DOUBLE, 0) = 0;

-- name: labevents
SELECT
    link, item, seconds(charttime) AS time, valuenum::DOUBLE AS value, value AS text,
    valueuom AS unit, time AS specimen, coalesce(hadm_id::BIGINT, 0) AS admission
FROM raw;

-- name: inputevents_cv
-- An amount is what went in since the last entry. A rate holds until the next.
SELECT
    link, item, seconds(charttime) AS time,
    CASE
        WHEN NOT is_rate THEN amount::DOUBLE
        WHEN stopped IN ('Stopped', 'D/C''d') THEN 0
        ELSE rate::DOUBLE
    END AS value,
    if(is_rate, coalesce(rateuom, 'none'), amountuom) AS unit
FROM raw
WHERE if(is_rate, rate IS NOT NULL OR stopped IN ('Stopped', 'D/C''d'), amount IS NOT NULL);

-- name: prescriptions
-- Orders have a date and no hour, and steroids no count of doses, so their amount is unknown.
SELECT
    link, item, seconds(startdate) AS time,
    end_of_day(if(concept = 'steroid', coalesce(enddate, startdate), startdate)) AS until,
    if(concept = 'steroid', NULL, until) AS known,
    if(concept = 'steroid', NULL, 1) AS value
FROM raw
WHERE is_systemic(drug, route, drug_type) AND (concept <> 'steroid' OR is_oral_or_injected(route));

-- name: diagnoses_icd
SELECT link, item, seq_num::DOUBLE AS value, '9 ' || trim(icd9_code) AS text FROM raw;

-- name: numeric_inputevents_cv
SELECT
    link, raw.itemid::INT AS key, label, amountuom AS unit, seconds(charttime) AS time,
    amount::DOUBLE AS value, true AS is_sum
FROM raw JOIN d_items AS d ON d.itemid::INT = raw.itemid::INT;
