"""Features and scores at a decision."""

import pytest


def vital_signs(mimic):
    mimic.chart(220050, 2, 100).chart(220179, 2, 110).chart(220051, 2, 50).chart(220180, 6, 55)
    mimic.chart(223761, 2, 100.4).chart(223762, 6, 98.6).chart(223761, 10, 39)
    mimic.chart(223835, 2, 0.5).chart(223835, 6, 60).chart(226512, 0, 70).chart(224639, 9, 74)


def lookalikes(mimic):
    mimic.chart(226253, 2, 85).chart(224688, 2, 14).chart(226063, 2, 40)
    mimic.lab(51464, 1, 4).lab(51081, 1, 40).lab(51624, 1, 5).gas(1, 40, "VEN.").lab(50821, 2, 45)
    # The chart's copy of a laboratory value is stamped before its result was known.
    mimic.chart(220615, 2, 3).chart(224691, 2, 60)


def weaning(mimic):
    mimic.chart(226732, 5, text="Endotracheal tube").chart(223835, 5, 50).gas(6, 100)
    mimic.chart(223849, 9, text="CMV/ASSIST").chart(226732, 13, text="Nasal cannula")
    mimic.chart(223834, 13, 2).chart(226732, 21, text="None").gas(22, 80)


def pressures(mimic):
    for hour, value in {-2: 10, 2: 100, 3: 60, 4: 70, 6: 80}.items():
        mimic.chart(220181, hour, value)


MISTAKEN = ("spo2", "resp_rate", "pao2", "bilirubin_total", "creatinine", "calcium", "fio2")
# What is charted, and the first values of the columns that follow from it.
CASES = {
    "a result is known when it comes back": (
        lambda m: m.lab(50912, 5.5, 4.0, known=6.5),
        {"creatinine": [None, None, 4], "sofa": [2, 2, 5]},
    ),
    "the latest draw counts even if an older one comes back later": (
        lambda m: m.lab(50813, 3, 5.0, known=9).lab(50813, 4, 2.0, known=5),
        {"lactate": [None, 2, 2, 2]},
    ),
    "values are held forward within limits": (
        lambda m: m.chart(220181, 6, 75).lab(50983, -30, 131).lab(50813, 25, 3),
        {"map": [None, 75, 75, None, None, None, None], "sodium": [131] * 5 + [None] * 2},
    ),
    "nothing is held from the stay above": (
        lambda m: m.lab(50813, 25, 1),
        {"lactate": [None] * 6 + [1]},
    ),
    "vital signs come in clinical units": (
        vital_signs,
        {
            "sbp": [105],
            "dbp": [50, 55],
            "temperature": [38, 37, 39],
            "fio2": [50, 60],
            "weight": [70, 70, 74],
            "shock_index": [round(80 / 105, 4)],
        },
    ),
    "items that other pipelines mistake are not read": (
        lookalikes,
        {name: [None] for name in MISTAKEN},
    ),
    "GCS is the sum of its parts": (
        lambda m: m.chart(220739, 2, 3).chart(223900, 2, 4).chart(223901, 2, 5).chart(223901, 6, 2),
        {"gcs_total": [12, 9], "sofa": [2 + 2, 2 + 3]},
    ),
    "an intubated patient's GCS scores no SOFA points": (
        lambda m: m.chart(220739, 2, 1).chart(223900, 2, 1, "No Response-ETT").chart(223901, 2, 4),
        {"gcs_total": [6], "sofa": [2]},
    ),
    "ventilation and oxygen": (
        weaning,
        {
            "ventilated": [0, 1, 1, 0, 0, 0, 0],
            "fio2": [None, 50, 50, 28, 28, 21, 21],
            "pao2_fio2": [None, *[200] * 6],
        },
    ),
    "SIRS on its limits": (
        lambda m: m.chart(223762, 2, 38).chart(220210, 2, 20).lab(51301, 1, 12),
        {"sirs": [0]},
    ),
    "SIRS past its limits": (
        lambda m: (
            m.chart(223762, 2, 38.1).chart(220210, 2, 21).lab(51301, 1, 3).chart(220045, 2, 110)
        ),
        {"sirs": [4]},
    ),
    "SIRS by bands and PaCO2": (
        lambda m: m.lab(51144, 1, 11).gas(1, 90).lab(50818, 1, 31),
        {"sirs": [2]},
    ),
    "summaries cover the step before the decision": (
        pressures,
        {
            "map_mean": [100, 70, None],
            "map_min": [100, 60, None],
            "map_max": [100, 80, None],
            "map_sd": [0, round((200 / 3) ** 0.5, 4), None],
        },
    ),
}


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


@pytest.fixture(scope="module")
def cohort(side_by_side, build):
    charts = [*(chart for chart, _ in CASES.values()), *(chart for _, chart in ORGANS)]
    return build(side_by_side(charts), summaries=True)


@pytest.mark.parametrize(("stay", "case"), list(enumerate(CASES, 1)))
def test_states(cohort, assert_starts, stay, case):
    assert_starts(cohort, stay, CASES[case][1])


def test_sofa_points(cohort):
    # By hour 26 the platelets that made each stay septic no longer count.
    scores = cohort.steps.query("hours == 26")["sofa"][len(CASES) :]
    assert scores.tolist() == [points for points, _ in ORGANS]


def test_features_have_their_units(cohort):
    assert {"map_mean", "map_min", "map_max", "map_sd"} <= set(cohort.columns.dynamic)
    assert (cohort.columns.units["temperature"], cohort.columns.units["map_sd"]) == ("°C", "mmHg")


def test_rows_out_of_range_or_in_unknown_units_are_dropped_and_counted(mimic, build, values):
    mimic.septic().lab(50912, 1, 1.0, unit="mg/dL").lab(50912, 5, 177, unit="umol/L")
    mimic.lab(50912, 9, 3, unit="furlongs").lab(50912, 13, 900).lab(50912, 17, text="ERROR")
    cohort = build(mimic.chart(220052, 2, 8000))
    assert values(cohort, "creatinine")[:5] == [1, *[2.0017] * 4]
    assert values(cohort, "map")[0] is None
    assert {"concept": "creatinine", "kept": 2, "out_of_range": 1, "unknown_unit": 1} in (
        cohort.quality
    )
