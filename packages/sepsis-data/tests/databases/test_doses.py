"""What was given after a decision, and the volumes before it."""

import pytest

PHENYLEPHRINE, VASOPRESSIN, DOPAMINE = 221749, 222315, 221662


def several_vasopressors(mimic):
    mimic.drip(2, 4, 0.2).drip(3, 5, 1, PHENYLEPHRINE).drip(5, 6, 25, DOPAMINE)
    mimic.drip(6, 10, 2.4, VASOPRESSIN, "units/hour").drip(10, 14, 0.04, VASOPRESSIN, "units/min")
    mimic.drip(14, 18, 10, unit="mcg/min", patientweight=50)
    # A new bag is charted as starting before the old one ran out.
    mimic.drip(18, 20.25, 0.3).drip(20, 22, 0.4)


def several_fluids(mimic):
    mimic.fluid(2, 3, 100, item=225159).fluid(6, 7, 100, item=220862)
    mimic.fluid(10, 11, 100, item=220949)  # Plain dextrose is no dose.


def odd_units(mimic):
    mimic.drip(2, 3, 0.1).drip(4, 5, 5, unit="mL/hour").drip(7, 8, 500)
    mimic.drip(11, 12, 8, unit="mcg/min", patientweight=None)
    mimic.fluid(3, 4, 2, unit="dose").fluid(7, 8, 0.5, unit="L")


def earlier_volumes_and_irrigant(mimic):
    mimic.fluid(3, 3.02, 3000, item=226361).urine(0.5, 400, item=226633).fluid(-9, -8, 50)
    mimic.urine(5, 1000, item=227488).urine(5, 1200, item=227489).fluid(7, 8, 10)


def other_steroids(mimic):
    mimic.order("MethylPREDNISolone Sodium Succ", 3, 5, dose="1,000")
    mimic.order("PredniSONE", 7, 9, dose=10, route="PO/NG").order("Dexamethasone", 11, 12, dose=3)


def no_systemic_steroid(mimic):
    mimic.order("Fludrocortisone Acetate", 3, 9, route="PO").order("Dexamethasone", 9, 3, dose=4)
    mimic.order("Hydrocortisone Cream 1%", 3, 9, route="TP")
    mimic.order("PrednisoLONE Acetate 1%", 3, 9, route="BOTH EYES", unit="DROP")


def vague_steroids(mimic):
    mimic.order("Dexamethasone", 3, 8, dose=4, daily=0)
    mimic.order("PredniSONE", 15, 16, dose="10-20", route="PO")


# What is charted, and the first values of the columns that follow from it.
CASES = {
    "vasopressors that run together are added": (
        several_vasopressors,
        {
            "vasopressor": [0.3, 0.1, 0.1, 0.2, 0.4, 0, 0],
            "vasopressor_mean": [(0.2 + 0.3 + 0.1 + 0.25) / 4],
        },
    ),
    "fluid counts by its volume": (several_fluids, {"fluid": [100, 100, 0]}),
    "a state is paired with the doses that follow it": (
        lambda m: m.fluid(1, 9, 800).drip(7, 8, 0.2),
        {
            "fluid": [400, 300, 0],
            "previous_fluid": [100, 400, 300],
            "vasopressor": [0, 0.2, 0],
            "vasopressor_mean": [0, 0.05, 0],
            "previous_vasopressor": [0, 0, 0.2, 0],
        },
    ),
    "an entry on the edge of a step counts once": (
        lambda m: m.fluid(6, 6 + 1 / 60, 500).fluid(10, 14, 100).drip(10, 14, 0.3).urine(6, 70),
        {"fluid": [0, 500, 100, 0], "vasopressor": [0, 0, 0.3, 0], "urine": [None, 70, None]},
    ),
    "a step cut short has what was given until then": (
        lambda m: (
            m.fluid(6, 10, 400).drip(6, 10, 0.2).chart(223758, 7, text="Comfort measures only")
        ),
        {"dose_hours": [4, 1], "fluid": [0, 100], "vasopressor_mean": [0, 0.2]},
    ),
    "a dose that cannot be converted is unknown": (
        odd_units,
        {
            "vasopressor": [None, None, None, 0],
            "vasopressor_mean": [None, None, None, 0],
            "fluid": [None, 500, 0],
        },
    ),
    "totals have what came before the ICU, and no irrigant": (
        earlier_volumes_and_irrigant,
        {
            "fluid": [0, 10],
            "urine": [None, 200],
            "fluid_total": [50, 3050, 3060],
            "urine_total": [400, 600, 600],
            "fluid_balance": [-350, 2450, 2460],
        },
    ),
    "a steroid order is given on schedule": (
        lambda m: m.order("Hydrocortisone Na Succ.", 2, 20, dose=50, daily=4),
        {"steroid": [50, 50, 0, 50, 0, 0, 0], "previous_steroid": [0, 50, 50, 0]},
    ),
    "steroids count as hydrocortisone": (other_steroids, {"steroid": [5000, 40, 80.01, 0]}),
    "creams, drops and cancelled orders are none": (no_systemic_steroid, {"steroid": [0] * 7}),
    "a vague order is unknown": (vague_steroids, {"steroid": [None, None, 0, None, 0]}),
}


@pytest.fixture(scope="module")
def folder(side_by_side):
    return side_by_side(chart for chart, _ in CASES.values())


@pytest.fixture(scope="module")
def cohort(folder, build):
    return build(folder)


@pytest.mark.parametrize(("stay", "case"), list(enumerate(CASES, 1)))
def test_doses(cohort, assert_starts, stay, case):
    assert_starts(cohort, stay, CASES[case][1])


def test_the_ai_clinicians_factors(folder, build, values):
    cohort = build(folder, vasopressor_factors="legacy", fluid_factors="saline")
    assert values(cohort, "vasopressor", 1) == [0.65, 0.2, 0.2, 0.2, 0.4, 0, 0]
    assert values(cohort, "fluid", 2)[:3] == [50, 500, 0]
