-- eICU counts minutes from ICU admission. sources/mimic.sql says what these queries are given.

-- name: macros
CREATE MACRO minutes(text) AS text::BIGINT * 60;
CREATE MACRO expired(status) AS CASE status WHEN 'Expired' THEN true WHEN 'Alive' THEN false END;

-- Seconds between doses, from each hospital's way of writing a frequency; null if it is unclear.
CREATE MACRO dose_interval(frequency) AS hours(CASE
    WHEN regexp_matches(frequency, '(?i)^(once|one|now|stat|1x$|1xonly|x1\b)') THEN 1e5
    WHEN regexp_matches(frequency, '(?i)^(q|every)?\s*[1-9]\d?\s*(h|$)')
        THEN regexp_extract(frequency, '\d+')::INT
    WHEN regexp_matches(frequency, '(?i)^(qid|4\s*(x|times))') THEN 6
    WHEN regexp_matches(frequency, '(?i)^(tid|3\s*(x|times))') THEN 8
    WHEN regexp_matches(frequency, '(?i)^(bid|2\s*(x|times))') THEN 12
    WHEN regexp_matches(frequency, '(?i)^(daily|1xdaily|qd|qam|qpm|q breakfast|hs|nightly)') THEN 24
END);

-- name: stays
SELECT
    patientunitstayid::BIGINT AS stay_id,
    uniquepid AS patient,
    patienthealthsystemstayid::BIGINT AS admission,
    hospitalid::BIGINT AS site,
    0 AS origin,
    minutes(unitdischargeoffset) AS discharge,
    minutes(hospitaldischargeoffset) AS hospital_discharge,
    if(age LIKE '>%', 91, number(age)) AS age,
    CASE gender WHEN 'Male' THEN 0 WHEN 'Female' THEN 1 END AS gender,
    ethnicity,
    -- Height and weight are sometimes in each other's place.
    if(admissionheight::DOUBLE < 120 AND admissionweight::DOUBLE > 140,
       admissionheight, admissionweight)::DOUBLE AS weight,
    -- The order of a patient's hospital admissions is not known.
    (unitvisitnumber::INT > 1)::INT AS readmission,
    unitvisitnumber::INT = 1 AS first_of_admission,
    expired(unitdischargestatus) AS died_icu,
    if(died_icu, true, expired(hospitaldischargestatus)) AS died_hospital
FROM patient;

-- name: admission_diagnosis
SELECT link, item, 0 AS time, 1 AS value FROM raw;

-- name: vitalperiodic
SELECT link, item, minutes(observationoffset) AS time, value::DOUBLE AS value FROM raw;

-- name: vitalaperiodic
SELECT link, item, minutes(observationoffset) AS time, value::DOUBLE AS value FROM raw;

-- name: nursecharting
SELECT
    link, item, minutes(nursingchartoffset) AS time, number(nursingchartvalue) AS value,
    nursingchartvalue AS text
FROM raw;

-- name: physicalexam
SELECT link, item, minutes(physicalexamoffset) AS time, number(physicalexamvalue) AS value FROM raw;

-- name: lab
SELECT
    link, item, minutes(labresultoffset) AS time, minutes(labresultrevisedoffset) AS known,
    -- A deficit is written with or without its sign.
    if(labname = 'Base Deficit', -abs(labresult::DOUBLE), labresult::DOUBLE) AS value,
    labmeasurenamesystem AS unit, time AS specimen
FROM raw;

-- name: respiratorycharting
SELECT
    link, item, minutes(respchartoffset) AS time, number(respchartvalue) AS value,
    respchartvalue AS text
FROM raw;

-- name: intakeoutput
SELECT link, item, minutes(intakeoutputoffset) AS time, cellvaluenumeric::DOUBLE AS value
FROM raw
WHERE cellvaluenumeric IS NOT NULL;

-- name: infusiondrug
-- The unit is the name's last bracket. A pump rate is a dose only if the bag's content is given.
SELECT
    link, item, minutes(infusionoffset) AS time, patientweight::DOUBLE AS weight,
    number(drugrate) * if(is_converted, strength, 1) AS value,
    if(is_converted, if(concept = 'vasopressin', 'units/hr', 'mg/hr'), bracket) AS unit
FROM (
    SELECT
        *, lower(regexp_extract(drugname, '\(([^()]*)\)\s*$', 1)) AS bracket,
        nullif(drugamount::DOUBLE, 0) / nullif(volumeoffluid::DOUBLE, 0) AS strength,
        bracket = 'ml/hr' AND strength IS NOT NULL AS is_converted
    FROM raw WHERE concept <> 'other_infusion'
)
UNION ALL BY NAME
SELECT DISTINCT link, item, 0 AS time, 1 AS value FROM raw WHERE concept = 'other_infusion';

-- name: medication
WITH orders AS (
    -- An offset of 0 for the end, or one before the start, means that the end is not known.
    SELECT
        *, minutes(drugstartoffset) AS time,
        if(minutes(drugstopoffset) > time AND minutes(drugstopoffset) <> 0,
           minutes(drugstopoffset), NULL) AS ends
    FROM raw
    WHERE concept <> 'other_medication' AND drugordercancelled IS DISTINCT FROM 'Yes'
        AND NOT regexp_matches(
            concat(routeadmin, ' ', drugname),
            '(?i)^(top|tp|td|o[usd]|a[usd]|inh|neb|nas|pr|re|rect\w*|irr\w*)\b|topical|\beyes?\b'
            || '|\bears?\b|opht|\botic|nasal|inhal|nebul|cream|oint')
)
-- An order from the day before admission counts if it is still running.
SELECT link, item, time, if(time >= -hours(24), ends, NULL) AS until, 1 AS value
FROM orders WHERE concept <> 'steroid'
UNION ALL BY NAME
SELECT
    link, item, time,
    if(prn = 'Yes', NULL, dose_interval(frequency)) AS every,
    coalesce(ends, time + hours(24)) AS until,
    if(every IS NULL, NULL, number(regexp_extract(dosage, '^[\d.,]+'))) AS value,
    -- One hospital system writes milligrams as unit 3.
    regexp_replace(regexp_extract(dosage, '^[\d.,]+\s*(.*)$', 1), '^3$', 'mg') AS unit
FROM orders WHERE concept = 'steroid'
UNION ALL BY NAME
SELECT DISTINCT link, item, 0 AS time, 1 AS value FROM raw WHERE concept = 'other_medication';

-- name: treatment
SELECT link, item, minutes(treatmentoffset) AS time, 1 AS value FROM raw;

-- name: careplangeneral
SELECT link, item, minutes(cplitemoffset) AS time, 1 AS value FROM raw;

-- name: diagnosis
-- The problem list, whose codes are ICD-9 and ICD-10 mixed.
SELECT DISTINCT
    link, item, if(diagnosispriority = 'Primary', 1, 2) AS value,
    if(regexp_matches(code, '^(\d|V\d|E\d{3})'), '9 ', '10 ') || replace(code, '.', '') AS text
FROM (SELECT *, unnest(string_split(replace(icd9code, ' ', ''), ',')) AS code FROM raw);

-- name: numeric_vitalperiodic
SELECT link, 'monitor' AS key, label, minutes(observationoffset) AS time, value::DOUBLE AS value
FROM (UNPIVOT raw ON COLUMNS(* EXCLUDE (link, observationoffset)) INTO NAME label VALUE value);

-- name: numeric_vitalaperiodic
SELECT link, 'monitor' AS key, label, minutes(observationoffset) AS time, value::DOUBLE AS value
FROM (UNPIVOT raw ON COLUMNS(* EXCLUDE (link, observationoffset)) INTO NAME label VALUE value);

-- name: numeric_nursecharting
SELECT
    link, 'nursing' AS key,
    concat_ws(': ', nursingchartcelltypevallabel, nursingchartcelltypevalname) AS label,
    greatest(minutes(nursingchartoffset), minutes(nursingchartentryoffset)) AS time,
    number(nursingchartvalue) AS value
FROM raw;

-- name: numeric_lab
SELECT
    link, 'laboratory' AS key, labname AS label, labmeasurenamesystem AS unit,
    greatest(minutes(labresultoffset), minutes(labresultrevisedoffset)) AS time,
    labresult::DOUBLE AS value
FROM raw;

-- name: numeric_respiratorycharting
SELECT
    link, 'respiratory' AS key, respchartvaluelabel AS label,
    greatest(minutes(respchartoffset), minutes(respchartentryoffset)) AS time,
    number(respchartvalue) AS value
FROM raw;

-- name: numeric_intakeoutput
SELECT
    link, lower(regexp_extract(cellpath, 'I&O\|(\w*)', 1)) AS key,
    regexp_extract(cellpath, '[^|]*$') AS label, key <> 'weight' AS is_sum,
    greatest(minutes(intakeoutputoffset), minutes(intakeoutputentryoffset)) AS time,
    cellvaluenumeric::DOUBLE AS value
FROM raw;

-- name: numeric_infusiondrug
-- A rate, in the unit that its label names, times the hours until the next entry.
SELECT
    link, 'rate x hours' AS key, label, time, true AS is_sum,
    least(lead(time) OVER (PARTITION BY link, label ORDER BY time), time + getvariable('rate_hold'))
        AS until,
    rate * (until - time) / 3600 AS value
FROM (
    SELECT link, drugname AS label, minutes(infusionoffset) AS time, max(number(drugrate)) AS rate
    FROM raw GROUP BY ALL
);
