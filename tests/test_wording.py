import pytest

from sepsis.report.wording.policies import good_outcome, points


@pytest.mark.parametrize(
    ("difference", "shown"),
    [(0.0234, "+2.3"), (-0.00036, "-0.04"), (-1e-9, "-0.0001"), (1e-9, "+0.0001"), (0.0, "0.0")],
)
def test_a_limit_never_loses_its_sign_in_rounding(difference, shown):
    assert points(difference) == shown.replace("-", "\N{MINUS SIGN}")


def test_reports_use_the_name_of_the_outcome():
    names = [good_outcome({"outcome": event}) for event in (None, "H14", "not recovered")]
    assert names == ["Survival", "Freedom from H14", "The outcome recovered"]
