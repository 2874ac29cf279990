-- Suspected infection. `onset` is its time, and `known` is when its last sign was on record.

-- name: antibiotics
CREATE OR REPLACE TABLE antibiotics AS
SELECT DISTINCT stay, time, known
FROM events(['antibiotic', 'sepsis_admission']) JOIN stays USING (stay)
WHERE coalesce(until, time) >= 0 AND time < discharge;

-- name: antibiotic
CREATE OR REPLACE TABLE suspicions AS SELECT stay, time AS onset, known FROM antibiotics;

-- name: antibiotic_and_culture
-- A culture from 72 hours before an antibiotic to 24 hours after it. One that has only a date
-- (and so an `until`) counts in whole days, and as the last of its day.
CREATE OR REPLACE TABLE suspicions AS
WITH pairs AS (
    SELECT a.stay, a.time, a.known, c.time AS cultured, c.known AS culture_known
    FROM antibiotics AS a JOIN events(['culture']) AS c USING (stay)
    WHERE a.time BETWEEN c.time - hours(24) AND coalesce(c.until, c.time) + hours(72)
)
SELECT
    stay,
    coalesce(arg_min(cultured, (culture_known, cultured)) FILTER (cultured <= time), time) AS onset,
    greatest(known, min(culture_known)) AS known
FROM pairs
GROUP BY stay, time, known;
