"""Features and scores at a decision."""

import pytest


def test_a_result_is_known_when_it_comes_back(mimic, build, values):
    mimic.septic().lab(50912, 5.5, 4.0, known=6.5)
    cohort = build(mimic)
    assert values(cohort, "creatinine")[:3] == [None, None, 4]
    assert values(cohort, "sofa")[:3] == [2, 2, 5]


def test_the_latest_draw_counts_even_if_an_older_one_comes_back_later(mimic, build, values):
    mimic.septic().lab(50813, 3, 5.0, known=9).lab(50813, 4, 2.0, known=5)
    assert values(build(mimic), "lactate")[:4] == [None, 2, 2, 2]


def test_values_are_held_forward_only_within_limits_and_within_the_stay(mimic, build, values):
    mimic.septic(1).chart(220181, 6, 75).lab(50983, -30, 131).lab(50813, 25, 3)
    mimic.septic(2).lab(50813, 25, 1)
    cohort = build(mimic)
    assert values(cohort, "map") == [None, 75, 75, None, None, None, None]
    assert values(cohort, "sodium") == [131] * 5 + [None] * 2
    assert values(cohort, "lactate", 2) == [None] * 6 + [1]


def test_vital_signs_come_in_clinical_units(mimic, build, values):
    mimic.septic().chart(220050, 2, 100).chart(220179, 2, 110).chart(220051, 2, 50)
    mimic.chart(220180, 6, 55).chart(223761, 2, 100.4).chart(223762, 6, 98.6).chart(223761, 10, 39)
    mimic.chart(223835, 2, 0.5).chart(223835, 6, 60).chart(226512, 0, 70).chart(224639, 9, 74)
    cohort = build(mimic)
    assert values(cohort, "sbp")[0] == 105
    assert values(cohort, "dbp")[:2] == [50, 55]
    assert values(cohort, "temperature")[:3] == [38, 37, 39]
    assert values(cohort, "fio2")[:2] == [50, 60]
    assert values(cohort, "weight")[:3] == [70, 70, 74]
    assert values(cohort, "shock_index")[0] == round(80 / 105, 4)
    assert cohort.columns.units["temperature"] == "°C"


def test_rows_out_of_range_or_in_unknown_units_are_dropped_and_counted(mimic, build, values):
    mimic.septic().lab(50912, 1, 1.0, unit="mg/dL").lab(50912, 5, 177, unit="umol/L")
    mimic.lab(50912, 9, 3, unit="furlongs").lab(50912, 13, 900).lab(50912, 17, text="ERROR")
    cohort = build(mimic.chart(220052, 2, 8000))
    assert values(cohort, "creatinine")[:5] == [1, *[2.0017] * 4]
    assert values(cohort, "map")[0] is None
    assert {"concept": "creatinine", "kept": 2, "out_of_range": 1, "unknown_unit": 1} in (
        cohort.quality
    )


def test_items_that_other_pipelines_mistake_are_not_read(mimic, build, values):
    mimic.septic().chart(226253, 2, 85).chart(224688, 2, 14).chart(226063, 2, 40)
    mimic.lab(51464, 1, 4).lab(51081, 1, 40).lab(51624, 1, 5).gas(1, 40, "VEN.").lab(50821, 2, 45)
    # The chart's copy of a laboratory value is stamped before its result was known.
    cohort = build(mimic.chart(220615, 2, 3).chart(224691, 2, 60))
    for name in ("spo2", "resp_rate", "pao2", "bilirubin_total", "creatinine", "calcium", "fio2"):
        assert values(cohort, name)[0] is None, name


def test_gcs_is_the_sum_of_its_parts(mimic, build, values):
    mimic.septic().chart(220739, 2, 3).chart(223900, 2, 4).chart(223901, 2, 5).chart(223901, 6, 2)
    mimic.septic(2).chart(220739, 2, 1).chart(223900, 2, 1, "No Response-ETT").chart(223901, 2, 4)
    cohort = build(mimic)
    assert values(cohort, "gcs_total")[:2] == [12, 9]
    assert values(cohort, "sofa")[:2] == [2 + 2, 2 + 3]
    assert (values(cohort, "gcs_total", 2)[0], values(cohort, "sofa", 2)[0]) == (6, 2)


def test_ventilation_and_oxygen(mimic, build, values):
    mimic.septic().chart(226732, 5, text="Endotracheal tube").chart(223835, 5, 50).gas(6, 100)
    mimic.chart(223849, 9, text="CMV/ASSIST").chart(226732, 13, text="Nasal cannula")
    mimic.chart(223834, 13, 2).chart(226732, 21, text="None").gas(22, 80)
    cohort = build(mimic)
    assert values(cohort, "ventilated") == [0, 1, 1, 0, 0, 0, 0]
    assert values(cohort, "fio2") == [None, 50, 50, 28, 28, 21, 21]
    assert values(cohort, "pao2_fio2") == [None, *[200] * 6]


def ventilated(mimic, pao2):
    mimic.chart(223849, 4, text="CMV/ASSIST").chart(223835, 4, 100).gas(5, pao2)


def oliguric(mimic, hourly):
    for hour in range(1, 27):
        mimic.urine(hour, hourly)


ORGANS = [
    (0, lambda m: m),  # No urine on record is not anuria.
    (1, lambda m: m.lab(50912, 5, 1.2)),
    (2, lambda m: m.lab(50912, 5, 2.0)),
    (3, lambda m: m.lab(50912, 5, 3.5)),
    (4, lambda m: m.lab(50912, 5, 5.0)),
    (0, lambda m: m.lab(50912, 5, 5.0, hadm_id=None)),
    (0, lambda m: m.lab(50912, 2, 5.0)),
    (0, lambda m: oliguric(m, 21)),
    (3, lambda m: oliguric(m, 20)),
    (4, lambda m: oliguric(m.lab(50912, 5, 0.8), 0)),
    (1, lambda m: m.lab(50885, 5, 1.2)),
    (2, lambda m: m.lab(50885, 5, 2)),
    (3, lambda m: m.lab(50885, 5, 6)),
    (4, lambda m: m.lab(50885, 5, 12)),
    (0, lambda m: m.lab(51265, 5, 150)),
    (1, lambda m: m.lab(51265, 5, 100)),
    (3, lambda m: m.lab(51265, 5, 20)),
    (4, lambda m: m.lab(51265, 5, 19).lab(51265, 20, 200)),
    (1, lambda m: m.chart(220052, 5, 69)),
    (0, lambda m: m.chart(220052, 5, 65).chart(220181, 5, 75)),
    (2, lambda m: m.drip(4, 6, 3, item=221653)),
    (2, lambda m: m.drip(4, 6, 5, item=221662)),
    (3, lambda m: m.drip(4, 6, 15, item=221662)),
    (3, lambda m: m.drip(4, 6, 0.1)),
    (3, lambda m: m.drip(4, 6, 7, unit="ml/hour")),
    (4, lambda m: m.drip(4, 6, 0.5).chart(220052, 5, 75)),
    (0, lambda m: m.drip(4, 6, 2, item=221749)),
    (1, lambda m: m.chart(223900, 5, 4)),
    (4, lambda m: m.chart(220739, 5, 1).chart(223900, 5, 1).chart(223901, 5, 3)),
    (1, lambda m: ventilated(m, 300)),
    (2, lambda m: ventilated(m, 200)),
    (3, lambda m: ventilated(m, 100)),
    (4, lambda m: ventilated(m, 99)),
    (2, lambda m: m.lab(50816, 5, 100).gas(5, 60)),
    (0, lambda m: m.chart(223835, 0.5, 100).gas(5, 60)),
    (7, lambda m: m.lab(50912, 5, 3.5).lab(50885, 25, 12)),
]


def test_sofa_points(mimic, build):
    for stay, (_, chart) in enumerate(ORGANS, 1):
        chart(mimic.septic(stay))
    # By hour 26 the platelets that made each stay septic no longer count.
    scores = build(mimic).steps.query("hours == 26")["sofa"]
    assert scores.tolist() == [points for points, _ in ORGANS]


def test_sirs(mimic, build):
    mimic.septic(1).chart(223762, 2, 38).chart(220210, 2, 20).lab(51301, 1, 12)
    mimic.septic(2).chart(223762, 2, 38.1).chart(220210, 2, 21).lab(51301, 1, 3)
    mimic.chart(220045, 2, 110)
    mimic.septic(3).lab(51144, 1, 11).gas(1, 90).lab(50818, 1, 31)
    assert build(mimic).steps.query("step == 0")["sirs"].tolist() == [0, 4, 2]


def test_summaries_cover_the_step_before_the_decision(mimic, build):
    mimic.septic().chart(220181, -2, 10).chart(220181, 2, 100)
    mimic.chart(220181, 3, 60).chart(220181, 4, 70).chart(220181, 6, 80)
    cohort = build(mimic, summaries=True)
    found = cohort.steps[["map_mean", "map_min", "map_max", "map_sd"]]
    assert found.iloc[0].tolist() == [100, 100, 100, 0]
    assert found.iloc[1].tolist() == pytest.approx([70, 60, 80, (200 / 3) ** 0.5])
    assert found.iloc[2].isna().all()
    assert set(found) <= set(cohort.columns.dynamic)
    assert cohort.columns.units["map_sd"] == "mmHg"
