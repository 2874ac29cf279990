-- Values that are made from several events.

-- name: measures
-- Venous and arterial gases share items, and differ by a label on their specimen.
CREATE TABLE gases AS
SELECT g.stay, g.concept, g.time, greatest(g.known, label.known) AS known, g.value, g.specimen
FROM events(['ph', 'pao2', 'paco2', 'base_excess']) AS g
LEFT JOIN (
    SELECT stay, specimen, min(value) AS arterial, min(known) AS known
    FROM events(['arterial']) GROUP BY ALL
) AS label USING (stay, specimen)
WHERE coalesce(label.arterial = 1, getvariable('unlabelled_gases_are_arterial'));

CREATE TABLE fio2 AS
SELECT stay, time, specimen, max(known) AS known, max(value) AS value
FROM events(['fio2']) GROUP BY ALL;

-- The FiO2 noted on the specimen, or else the last one charted in the 4 hours before it.
CREATE TABLE oxygenation AS
SELECT
    g.stay, g.time,
    greatest(g.known, coalesce(noted.known, charted.known)) AS known,
    round(100 * g.value / coalesce(noted.value, charted.value), 6) AS value
FROM (FROM gases WHERE concept = 'pao2') AS g
ASOF LEFT JOIN (FROM fio2 WHERE specimen IS NULL) AS charted
    ON charted.stay = g.stay AND charted.time <= g.time
LEFT JOIN fio2 AS noted ON noted.stay = g.stay AND noted.specimen = g.specimen
WHERE noted.value IS NOT NULL OR charted.time >= g.time - hours(4);

-- For states only: about 4 points of FiO2 for each L/min, where no FiO2 was set lately.
CREATE TABLE estimated_fio2 AS
SELECT flow.stay, flow.time, flow.known, least(greatest(20 + 4 * flow.value, 21), 70) AS value
FROM events(['o2_flow']) AS flow
ASOF LEFT JOIN (SELECT DISTINCT stay, known FROM fio2) AS given
    ON given.stay = flow.stay AND given.known <= flow.known
WHERE given.known IS NULL OR given.known < flow.known - hours(4);

-- A missing part is taken from the previous assessment, if that was in the last 6 hours. For
-- SOFA, as in mimic-code, a part that is still missing is normal and an intubated patient has 15.
CREATE TABLE gcs AS
WITH assessments AS (
    SELECT
        stay, time, max(known) AS known,
        max(value) FILTER (concept = 'gcs_eye') AS eye,
        max(value) FILTER (concept = 'gcs_motor') AS motor,
        max(value) FILTER (concept = 'gcs_verbal') AS verbal
    FROM events(['gcs_eye', 'gcs_motor', 'gcs_verbal']) GROUP BY stay, time
), carried AS (
    SELECT
        *,
        if(lag(time) OVER w > time - hours(6) AND lag(known) OVER w <= known,
           lag({'eye': eye, 'motor': motor, 'verbal': verbal}) OVER w, NULL) AS last
    FROM assessments WINDOW w AS (PARTITION BY stay ORDER BY time)
)
SELECT
    stay, time, known,
    coalesce(eye, last.eye) + coalesce(motor, last.motor)
        + if(coalesce(verbal, last.verbal) = 0, 1, coalesce(verbal, last.verbal)) AS value,
    CASE
        WHEN coalesce(verbal, last.verbal) = 0 THEN 15
        WHEN last.verbal = 0 THEN coalesce(eye, 4) + coalesce(motor, 6) + verbal
        ELSE coalesce(eye, last.eye, 4) + coalesce(motor, last.motor, 6)
            + coalesce(verbal, last.verbal, 5)
    END AS for_sofa
FROM carried;

CREATE TABLE breathing AS
SELECT
    stay, time, max(known) AS known, max(value) AS ventilated,
    max(value) FILTER (concept = 'ventilator') AS ventilator
FROM events(['ventilated', 'ventilator']) GROUP BY stay, time;

-- The weight on the admission record stands until one is charted.
CREATE TABLE weights AS
SELECT stay, time, max(known) AS known, exact_mean(value) AS value
FROM events(['weight']) GROUP BY stay, time
UNION ALL
SELECT stay, (-look_back() - 1)::INT AS time, time, weight
FROM stays WHERE weight BETWEEN 20 AND 400;

CREATE TABLE derived AS
SELECT stay, concept::VARCHAR AS concept, time, known, value FROM gases
UNION ALL SELECT stay, 'pao2_fio2', time, known, value FROM oxygenation
UNION ALL SELECT stay, 'fio2', time, known, value FROM estimated_fio2
UNION ALL SELECT stay, 'gcs_total', time, known, value FROM gcs WHERE value > 0
UNION ALL SELECT stay, 'ventilated', time, known, ventilated FROM breathing
UNION ALL SELECT stay, 'weight', time, known, value FROM weights;

-- name: read
-- The values of the features in `names`, each of which is given as its place in concepts.yaml.
SELECT stay, enum_code(concept) AS concept, time, known, value
FROM (
    SELECT stay, concept, time, known, value
    FROM events(getvariable('names'))
    WHERE concept NOT IN ('ph', 'pao2', 'paco2', 'base_excess', 'ventilated', 'weight')
    UNION ALL
    SELECT stay, concept::concept, time, known, value FROM derived
    WHERE list_contains(getvariable('names'), concept)
);

-- name: infusions
-- Each drug's rate from `time` to `until`; null where it ran at an unknown rate.
CREATE TABLE infusions AS
WITH weighed AS (
    SELECT
        e.stay, concept, e.time, e.until,
        round(if(e.needs_weight, e.value / w.value, e.value), 12) AS rate,
        if(rate <= items.high, rate, NULL) AS checked_rate
    FROM extracted AS e
    JOIN (FROM items WHERE is_rate) AS items USING (item)
    ASOF LEFT JOIN (SELECT stay, known, max(value) AS value FROM weights GROUP BY ALL) AS w
        ON w.stay = e.stay AND w.known <= e.time
), readings AS (
    -- Two entries at one moment are one pump: charted in two units, or stopped and restarted.
    SELECT
        stay, concept, time,
        if(max(checked_rate) = 0 AND count(checked_rate) < count(*), NULL, max(checked_rate))
            AS rate
    FROM weighed WHERE until IS NULL GROUP BY ALL
), spans AS (
    SELECT stay, concept, time, until, checked_rate AS rate FROM weighed WHERE until > time
    UNION ALL
    SELECT
        stay, concept, time,
        least(lead(time) OVER (PARTITION BY stay, concept ORDER BY time),
              time + getvariable('rate_hold')),
        rate
    FROM readings
)
FROM spans WHERE rate IS DISTINCT FROM 0;
