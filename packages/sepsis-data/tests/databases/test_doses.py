"""What was given after a decision, and the volumes before it."""

PHENYLEPHRINE, VASOPRESSIN, DOPAMINE = 221749, 222315, 221662


def test_a_state_is_paired_with_the_doses_that_follow_it(mimic, build, values):
    cohort = build(mimic.septic().fluid(1, 9, 800).drip(7, 8, 0.2))
    assert values(cohort, "fluid")[:3] == [400, 300, 0]
    assert values(cohort, "previous_fluid")[:3] == [100, 400, 300]
    assert values(cohort, "vasopressor")[:3] == [0, 0.2, 0]
    assert values(cohort, "vasopressor_mean")[:3] == [0, 0.05, 0]
    assert values(cohort, "previous_vasopressor")[:4] == [0, 0, 0.2, 0]


def test_an_entry_on_the_edge_of_a_step_counts_once(mimic, build, values):
    mimic.septic().fluid(6, 6 + 1 / 60, 500).fluid(10, 14, 100).drip(10, 14, 0.3).urine(6, 70)
    cohort = build(mimic)
    assert values(cohort, "fluid")[:4] == [0, 500, 100, 0]
    assert values(cohort, "vasopressor")[:4] == [0, 0, 0.3, 0]
    assert values(cohort, "urine")[:3] == [None, 70, None]


def test_a_step_cut_short_has_what_was_given_until_then(mimic, build, values):
    cohort = build(mimic.septic(hours=7).fluid(6, 10, 400).drip(6, 10, 0.2))
    assert values(cohort, "dose_hours") == [4, 1]
    assert values(cohort, "fluid") == [0, 100]
    assert values(cohort, "vasopressor_mean") == [0, 0.2]


def test_vasopressors_that_run_together_are_added(mimic, build, values, tmp_path):
    mimic.septic().drip(2, 4, 0.2).drip(3, 5, 1, PHENYLEPHRINE).drip(5, 6, 25, DOPAMINE)
    mimic.drip(6, 10, 2.4, VASOPRESSIN, "units/hour").drip(10, 14, 0.04, VASOPRESSIN, "units/min")
    mimic.drip(14, 18, 10, unit="mcg/min", patientweight=50)
    # A new bag is charted as starting before the old one ran out.
    mimic.drip(18, 20.25, 0.3).drip(20, 22, 0.4)
    folder = mimic.write(tmp_path)
    modern, legacy = build(folder), build(folder, vasopressor_factors="legacy")
    assert values(modern, "vasopressor") == [0.3, 0.1, 0.1, 0.2, 0.4, 0, 0]
    assert values(modern, "vasopressor_mean")[0] == (0.2 + 0.3 + 0.1 + 0.25) / 4
    assert values(legacy, "vasopressor") == [0.65, 0.2, 0.2, 0.2, 0.4, 0, 0]


def test_a_dose_that_cannot_be_converted_is_unknown(mimic, build, values):
    mimic.septic().drip(2, 3, 0.1).drip(4, 5, 5, unit="mL/hour").drip(7, 8, 500)
    mimic.drip(11, 12, 8, unit="mcg/min", patientweight=None).fluid(3, 4, 2, unit="dose")
    cohort = build(mimic.fluid(7, 8, 0.5, unit="L"))
    assert values(cohort, "vasopressor")[:4] == [None, None, None, 0]
    assert values(cohort, "vasopressor_mean")[:4] == [None, None, None, 0]
    assert values(cohort, "fluid")[:3] == [None, 500, 0]


def test_fluid_by_volume_or_as_saline(mimic, build, values, tmp_path):
    mimic.septic().fluid(2, 3, 100, item=225159).fluid(6, 7, 100, item=220862)
    folder = mimic.fluid(10, 11, 100, item=220949).write(tmp_path)  # Plain dextrose is no dose.
    assert values(build(folder), "fluid")[:3] == [100, 100, 0]
    assert values(build(folder, fluid_factors="saline"), "fluid")[:3] == [50, 500, 0]


def test_the_balance_has_what_came_before_the_icu_and_no_irrigant(mimic, build, values):
    mimic.septic().fluid(3, 3.02, 3000, item=226361).urine(0.5, 400, item=226633).fluid(-9, -8, 50)
    cohort = build(mimic.urine(5, 1000, item=227488).urine(5, 1200, item=227489).fluid(7, 8, 10))
    assert values(cohort, "fluid")[:2] == [0, 10]
    assert values(cohort, "urine")[:2] == [None, 200]
    assert values(cohort, "fluid_balance")[:3] == [-350, 2450, 2460]


def test_steroids_as_hydrocortisone(mimic, build, values):
    mimic.septic(1).order("Hydrocortisone Na Succ.", 2, 20, dose=50, daily=4)
    mimic.septic(2).order("MethylPREDNISolone Sodium Succ", 3, 5, dose="1,000")
    mimic.order("PredniSONE", 7, 9, dose=10, route="PO/NG").order("Dexamethasone", 11, 12, dose=3)
    mimic.septic(3).order("Fludrocortisone Acetate", 3, 9, route="PO")
    mimic.order("Hydrocortisone Cream 1%", 3, 9, route="TP").order("Dexamethasone", 9, 3, dose=4)
    mimic.order("PrednisoLONE Acetate 1%", 3, 9, route="BOTH EYES", unit="DROP")
    mimic.septic(4).order("Dexamethasone", 3, 8, dose=4, daily=0)
    mimic.order("PredniSONE", 15, 16, dose="10-20", route="PO")
    cohort = build(mimic)
    assert values(cohort, "steroid", 1) == [50, 50, 0, 50, 0, 0, 0]
    assert values(cohort, "steroid", 2)[:4] == [5000, 40, 80.01, 0]
    assert values(cohort, "steroid", 3) == [0] * 7
    assert values(cohort, "steroid", 4)[:5] == [None, None, 0, None, 0]
