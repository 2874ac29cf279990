-- From a source's own queries to `stays` and `events`, which are the same for every database.

-- name: stays
CREATE TABLE stays AS
SELECT
    NULL::BIGINT AS stay,
    NULL::BIGINT AS admission,
    NULL::BIGINT AS site,                -- the hospital, where there are several
    NULL::BIGINT AS origin,              -- ICU admission, in seconds on the source's clock
    NULL::BIGINT AS discharge,           -- or death, in seconds from `origin`
    NULL::BIGINT AS hospital_discharge,
    NULL::DOUBLE AS age,
    NULL::DOUBLE AS gender,              -- 0 male, 1 female
    NULL::DOUBLE AS weight,              -- on admission
    NULL::INT AS readmission,
    NULL::BOOL AS first_of_admission,
    NULL::BOOL AS died_icu,              -- each outcome is null where it cannot be known
    NULL::BOOL AS died_hospital,
    NULL::BOOL AS died_48h,
    NULL::BOOL AS died_90d
WHERE false
UNION ALL BY NAME
FROM ({query});  -- which also gives `patient`, in the source's own type

-- name: events
WITH raw AS NOT MATERIALIZED (
    SELECT batch.*, items.item, items.concept, items.is_rate FROM batch JOIN items USING (entry)
), source_rows AS (
    SELECT
        NULL::BIGINT AS link,
        NULL::INT AS item,
        NULL::BIGINT AS time,       -- of the measurement, draw or start, on the source's clock
        NULL::BIGINT AS until,      -- the end of a dose, or of the day that stands for a time
        NULL::BIGINT AS known,      -- when the clinician could see it, if later than `time`
        NULL::BIGINT AS every,      -- seconds between the doses of an order
        NULL::DOUBLE AS value,
        NULL::VARCHAR AS text,
        NULL::VARCHAR AS unit,
        NULL::DOUBLE AS weight,     -- that the pump was set with
        NULL::BIGINT AS specimen,
        NULL::BIGINT AS admission   -- that a laboratory result was filed under; 0 for none
    WHERE false
    UNION ALL BY NAME
    FROM ({query})
), linked AS (
    SELECT
        s.stay, s.discharge, r.item, i.concept, i.dose, i.low, i.high, i.factor, i."offset",
        i.misread_low, i.misread_high, i.misread_factor, i.misread_offset,
        if(i.concept = 'diagnosis', 0, r.time - s.origin) AS time,
        r.until - s.origin AS until, r.known - s.origin AS known, r.every, r.specimen,
        -- mimic-code scores only the results that are filed under the stay's own admission.
        coalesce(r.admission = s.admission, true) AS this_admission,
        if(i.concept = 'diagnosis', r.text, NULL) AS code,
        if(i.has_texts, lower(trim(r.text)), NULL) AS text,
        if(i.has_units, lower(replace(r.unit, ' ', '')), NULL) AS unit,
        if(i.has_number, r.value, if(r.text IS NULL, NULL, i.otherwise)) AS value,
        if(r.weight BETWEEN 20 AND 400, r.weight, NULL) AS weight
    FROM source_rows AS r
    JOIN items AS i USING (item)
    JOIN wanted AS s ON s.{link} = r.link
), converted AS (
    SELECT
        linked.*,
        coalesce(texts.value, linked.value) AS charted,
        -- Nothing is nothing in any unit.
        linked.unit IS NULL OR units.factor IS NOT NULL OR (dose AND charted = 0) AS unit_known,
        units.per_patient AND weight IS NULL AND charted <> 0 AS needs_weight,
        charted * coalesce(units.factor, 1) / if(units.per_patient, coalesce(weight, 1), 1)
            * linked.factor + "offset" AS scaled
    FROM linked
    LEFT JOIN texts USING (item, text)
    LEFT JOIN units USING (concept, unit)
    WHERE time BETWEEN -look_back() AND discharge + look_ahead() OR until > 0 AND time < 0
), checked AS (
    SELECT
        *,
        if(scaled BETWEEN misread_low AND misread_high,
           scaled * misread_factor + misread_offset, scaled) AS result,
        CASE
            WHEN unit_known IS NOT true OR result IS NULL THEN 'unknown_unit'
            -- Rates that wait for a body weight are checked once they have one.
            WHEN result BETWEEN low AND high * if(needs_weight, 400, 1) THEN 'kept'
            ELSE 'out_of_range'
        END AS status
    FROM converted
    WHERE (charted IS NOT NULL OR dose) AND coalesce(until >= time, true)
)
SELECT
    stay, item, time, until, greatest(time, known) AS known, every::BIGINT AS every,
    specimen, code,
    if(status = 'kept', round(result, 9), NULL) AS value,
    coalesce(needs_weight, false) AS needs_weight, this_admission,
    status = 'out_of_range' AS out_of_range
FROM checked;

-- name: view
-- A row that was not kept has no value. `events` holds it only if it is a dose.
CREATE OR REPLACE VIEW extracted AS FROM read_parquet(getvariable('event_files'));
CREATE OR REPLACE MACRO events(concepts) AS TABLE
SELECT extracted.*, concept, saline
FROM extracted JOIN items USING (item)
WHERE list_contains(concepts, concept) AND (value IS NOT NULL OR dose);

-- name: quality
SELECT item, count(value) AS kept, count_if(out_of_range)::BIGINT AS out_of_range,
    count(*) - count(value) - count_if(out_of_range)::BIGINT AS unknown_unit
FROM extracted GROUP BY item;
