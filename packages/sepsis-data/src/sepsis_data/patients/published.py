"""What the names of a published table's columns do not say."""

from collections.abc import Collection
from dataclasses import dataclass

from sepsis_data.tables import roles


@dataclass(frozen=True)
class Published:
    """A table's `marks` are columns that no other has. Its `later` ones follow the prediction."""

    marks: Collection[str] = ()
    later: Collection[str] = ()
    categorical: Collection[str] = ()


_LABORATORY = ("CRP", "Hb", "Platelet", "Cholesterol", "Albumin", "T-bilirubin")

# Lee et al., PLOS ONE 2018, doi:10.1371/journal.pone.0200187. The prediction is made in theatre.
# What the table does not date, the cultures and APACHE II, counts as later.
PERITONITIS = Published(
    marks=("Preop shock", "Location of lesion", "Cholesterol-1"),
    later=(
        *("hospital stay", "mortality", "APACHE II", "postop shock", "anastomotic leak"),
        *("infectious", "wound cx", "new sepsis", "pulmonary", "AKI", "ileus", "blood culture"),
        *("peritoneal fluid culture", "choleterol+3"),
        *(test + day for test in _LABORATORY for day in ("-0", "+1", "+3", "+7")),
    ),
    categorical=("Diagnosis", "Location of lesion", "surgery type"),
)


def recognise(names: Collection[str]) -> Published:
    is_it = len(roles.find(names, PERITONITIS.marks)) == len(PERITONITIS.marks)
    return PERITONITIS if is_it else Published()
