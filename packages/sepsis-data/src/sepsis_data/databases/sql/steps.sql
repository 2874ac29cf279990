-- Decisions, what was known at each, and what was given after it.

-- name: grid
CREATE MACRO step() AS getvariable('step');

-- A stay's decisions are at start + k * step, for k below n, and its record ends at `stop`.
CREATE TABLE grid AS
WITH windows AS (
    SELECT
        stay, discharge, died_icu, comfort,
        if(getvariable('lead') IS NULL, recognised, onset - getvariable('lead')) AS earliest,
        next_clock_hour(greatest(earliest, monitored.start, 0), origin) AS first,
        if(getvariable('lead') IS NULL, first, onset) + getvariable('span') AS closes,
        least(discharge, comfort, closes) AS stop
    FROM sepsis JOIN stays USING (stay) JOIN monitored USING (stay)
    LEFT JOIN (
        SELECT stay, min(time) AS comfort FROM events(['comfort_care']) GROUP BY stay
    ) USING (stay)
)
SELECT
    stay, first AS start, stop, ceil_div(stop - first, step()) AS n,
    CASE stop
        WHEN discharge THEN if(died_icu, 'death', 'discharge')
        WHEN comfort THEN 'comfort care'
        ELSE 'window'
    END AS "end"
FROM windows
WHERE earliest IS NOT NULL AND first < stop;

-- name: flows
-- The norepinephrine equivalent of all the drugs that run together; null if any is unknown. Two
-- rows of one drug overlap when a bag is changed, so the higher counts and not their sum.
CREATE TABLE vasopressors AS
WITH rates AS (
    SELECT stay, concept, time, until, rate * factor AS dose
    FROM infusions JOIN equivalents USING (concept)
), periods AS (
    SELECT stay, time, lead(time) OVER w AS until, row_number() OVER w AS period
    FROM (SELECT DISTINCT stay, unnest([time, until]) AS time FROM rates)
    WINDOW w AS (PARTITION BY stay ORDER BY time)
), running AS (
    SELECT stay, period, max(dose) AS dose
    FROM (
        SELECT d.stay, d.concept, d.dose, unnest(range(first.period, last.period)) AS period
        FROM rates AS d
        JOIN periods AS first ON first.stay = d.stay AND first.time = d.time
        JOIN periods AS last ON last.stay = d.stay AND last.time = d.until
    )
    GROUP BY stay, period, concept
)
SELECT stay, time, until, if(count(dose) = count(*), exact_sum(dose), NULL) AS value
FROM running JOIN periods USING (stay, period)
GROUP BY stay, time, until;

-- Amounts, spread evenly from `time` to `until`; without an `until`, what had passed by `time`.
CREATE VIEW flows AS
WITH amounts AS (
    FROM doses(['fluid', 'urine', 'steroid', 'intake_elsewhere', 'urine_elsewhere'])
)
SELECT stay, concept, time, nullif(until, time) AS until, value, saline
FROM amounts WHERE every IS NULL
UNION ALL
SELECT stay, concept, given, given + 1, value, 1
FROM (
    SELECT *, unnest(range(time, least(greatest(until, time + 1), stop), every)) AS given
    FROM doses(['steroid']) JOIN grid USING (stay) WHERE every > 0
)
UNION ALL
SELECT stay, 'vasopressor'::concept, time, until, value, 1 FROM vasopressors;

-- name: steps
-- Step k holds what passed after its decision, up to and including the next one. Step -1 is the
-- one before the first decision, and step -2 is everything earlier.
WITH pieces AS (
    SELECT flows.*, start, stop, unnest(range(
        greatest(if(until IS NULL, ceil_div(time - start, step()) - 1,
                    floor_div(time - start, step())), -2),
        least(greatest(ceil_div(coalesce(until, time) - start, step()), -1), n)
    )) AS k
    FROM flows JOIN grid USING (stay)
    WHERE time < stop OR until IS NULL AND time = stop
), shares AS (
    SELECT stay, k, concept, value, saline,
        least(until, start + (k + 1) * step(), stop)
            - if(k = -2, time, greatest(time, start + k * step())) AS overlap,
        value * if(until IS NULL, 1, overlap / (until - time)) AS amount
    FROM pieces
), totals AS (
    SELECT stay, k,
        exact_sum(if(concept = 'fluid', amount * if(getvariable('as_saline'), saline, 1), NULL))
            AS fluid,
        exact_sum(if(concept = 'urine', amount, NULL)) AS urine,
        exact_sum(if(concept = 'steroid', amount, NULL)) AS steroid,
        sum(fixed(if(concept IN ('fluid', 'intake_elsewhere'), amount, NULL))) AS intake,
        sum(fixed(if(concept IN ('urine', 'urine_elsewhere'), amount, NULL))) AS output,
        max(if(concept = 'vasopressor', value, NULL)) AS peak,
        exact_sum(if(concept = 'vasopressor', value * overlap, NULL)) AS exposure,
        bool_or(concept = 'fluid' AND value IS NULL) AS fluid_unknown,
        bool_or(concept = 'steroid' AND value IS NULL) AS steroid_unknown,
        bool_or(concept = 'vasopressor' AND value IS NULL) AS vasopressor_unknown
    FROM shares GROUP BY stay, k
), given AS (
    SELECT stay, k, start + k * step() AS time, least(step(), stop - time) AS observed,
        urine, coalesce(intake, 0) AS intake, coalesce(output, 0) AS output, has_fluid,
        if(fluid_unknown OR NOT has_fluid, NULL, coalesce(fluid, 0)) AS fluid,
        if(steroid_unknown OR NOT has_steroid, NULL, coalesce(steroid, 0)) AS steroid,
        if(vasopressor_unknown OR NOT has_vasopressor, NULL, coalesce(peak, 0)) AS vasopressor,
        if(vasopressor_unknown OR NOT has_vasopressor, NULL, coalesce(exposure, 0) / observed)
            AS vasopressor_mean
    FROM (SELECT stay, start, stop, unnest(range(-2, n)) AS k FROM grid)
    JOIN charted USING (stay)
    LEFT JOIN totals USING (stay, k)
)
SELECT
    stay, k AS step,
    lag(fluid) OVER w AS previous_fluid,
    lag(vasopressor) OVER w AS previous_vasopressor,
    lag(urine) OVER w AS urine,
    lag(steroid) OVER w AS previous_steroid,
    if(has_fluid, sum(intake - output) OVER w - (intake - output), NULL)::DOUBLE AS fluid_balance,
    if(has_fluid, sum(intake) OVER w - intake, NULL)::DOUBLE AS fluid_total,
    (sum(output) OVER w - output)::DOUBLE AS urine_total,
    fluid, vasopressor, vasopressor_mean, steroid, observed / 3600 AS dose_hours
FROM given
WINDOW w AS (PARTITION BY stay ORDER BY k)
QUALIFY k >= 0
ORDER BY stay, k;
