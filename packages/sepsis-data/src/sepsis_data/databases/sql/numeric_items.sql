-- Every numeric item, over the step before each decision. Sums are in whole millionths, so that
-- the order of the rows cannot matter.

-- name: start
CREATE TABLE wanted AS
SELECT stays.*, start, n, sum(n) OVER (ORDER BY stay) - n AS first_position
FROM stays JOIN grid USING (stay) SEMI JOIN kept USING (stay_id);
CREATE TABLE item_names (item UBIGINT, name VARCHAR);
CREATE TABLE item_parts (
    item UBIGINT, position INT, is_sum BOOL, n INT, total HUGEINT, squares HUGEINT, low FLOAT,
    high FLOAT
);
-- One drug may be charted in several units of mass or volume.
CREATE MACRO base_unit(unit) AS CASE
    WHEN unit IN ('g', 'gm', 'grams', 'mcg', 'µg') THEN 'mg'
    WHEN unit IN ('l', 'cc', 'ul') THEN 'ml'
    ELSE unit
END;
CREATE MACRO to_base_unit(unit) AS CASE
    WHEN unit IN ('g', 'gm', 'grams', 'l') THEN 1e3
    WHEN unit IN ('mcg', 'µg', 'ul') THEN 1e-3
    ELSE 1
END;

-- name: gather
-- A source's `numeric_TABLE` query is given the rows of wanted stays as `raw`, with their `link`.
CREATE OR REPLACE TABLE item_part AS
WITH source_rows AS (
    SELECT
        NULL::BIGINT AS link,
        NULL::VARCHAR AS key,    -- the item's id, or the table where labels stand alone
        NULL::VARCHAR AS label,
        NULL::VARCHAR AS unit,   -- where an item may come in several
        NULL::BIGINT AS time,    -- when the clinician could see it, on the source's clock
        NULL::BIGINT AS until,   -- the end of an amount that is spread evenly from `time`
        NULL::DOUBLE AS value,
        NULL::BOOL AS is_sum
    WHERE false
    UNION ALL BY NAME
    FROM ({query})
), linked AS (
    SELECT
        key, label, coalesce(is_sum, false) AS summed, n, first_position,
        if(summed, base_unit(lower(r.unit)), r.unit) AS unit,
        if(summed, r.value * to_base_unit(lower(r.unit)), r.value) AS value,
        r.time - origin - start AS since,
        if(until > r.time, until - origin - start, NULL) AS till
    FROM source_rows AS r
    JOIN wanted AS s ON s.{link} = r.link
    -- A run of nines is how a laboratory or a monitor writes "no value".
    WHERE abs(r.value) < 1e9 AND (summed OR r.value NOT IN (9999, 99999, 999999, 9999999))
), pieces AS (
    -- Decision k sees what came after decision k - 1, up to and including its own moment.
    SELECT * EXCLUDE (since, till, n), ceil_div(since, step()) AS k
    FROM linked WHERE till IS NULL AND k >= 0 AND k < n
    UNION ALL BY NAME
    SELECT * EXCLUDE (since, till, n) REPLACE (
        value * (least(till, k * step()) - greatest(since, (k - 1) * step())) / (till - since)
            AS value
    )
    FROM (
        SELECT *, unnest(range(
            greatest(floor_div(since, step()) + 1, 0), least(ceil_div(till, step()) + 1, n)
        )) AS k
        FROM linked WHERE till IS NOT NULL
    )
), totals AS (
    SELECT
        key, label, unit, summed, first_position + k AS position, count(*) AS n,
        sum(millionths) AS total, sum(if(summed, 0, millionths::HUGEINT * millionths)) AS squares,
        min(value) AS low, max(value) AS high
    FROM (SELECT *, (value * 1e6)::BIGINT AS millionths FROM pieces)
    GROUP BY ALL
)
SELECT concat_ws(' ', trim(label), '[' || key || ']', 'in ' || trim(unit)) AS name, *
FROM totals
WHERE NOT regexp_matches(coalesce(label, ''), getvariable('screened'), 'i');

INSERT INTO item_names
SELECT DISTINCT hash(name, summed), name FROM item_part EXCEPT FROM item_names;
INSERT INTO item_parts
SELECT hash(name, summed), position, summed, n, total, squares, low, high FROM item_part;

-- name: merge
CREATE TABLE item_steps AS
SELECT
    item, position, is_sum, sum(total) / 1e6 AS sum, sum(total) / sum(n) / 1e6 AS mean,
    min(low) AS min, max(high) AS max,
    if(sum(n) >= getvariable('several'),
       sqrt(greatest(sum(squares) / sum(n) - (sum(total) / sum(n)) ** 2, 0)) / 1e6, NULL) AS "SD"
FROM item_parts GROUP BY item, position, is_sum;
DROP TABLE item_parts;

-- name: columns
SELECT item, name, unnest(CASE
    WHEN is_sum THEN ['sum']
    WHEN with_several > getvariable('fewest') THEN ['mean', 'min', 'max', 'SD']
    ELSE ['mean']
END) AS statistic
FROM (
    SELECT item, is_sum, count("SD") AS with_several FROM item_steps
    WHERE NOT is_sum OR sum <> 0
    GROUP BY ALL HAVING count(*) > getvariable('fewest')
)
JOIN item_names USING (item)
ORDER BY name, statistic;
