"""Made-up patients in AmsterdamUMCdb's layout. `python fake_amsterdam.py OUT` writes a ward."""

import random
import runpy
import sys
from pathlib import Path
from typing import ClassVar

Tables = runpy.run_path(str(Path(__file__).with_name("fake_mimic.py")))["Tables"]


class Amsterdam(Tables):
    encoding = "cp1252"
    headers: ClassVar = {
        "admissions": "patientid admissionid admissioncount location urgency origin admittedat "
        "admissionyeargroup dischargedat lengthofstay destination gender agegroup dateofdeath "
        "weightgroup weightsource lengthgroup lengthsource specialty",
        "numericitems": "admissionid itemid item tag value unitid unit comment measuredat "
        "registeredat registeredby updatedat updatedby islabresult fluidout",
        "listitems": "admissionid itemid item valueid value measuredat registeredat registeredby "
        "updatedat updatedby islabresult",
        "freetextitems": "admissionid itemid item value comment measuredat registeredat "
        "registeredby updatedat updatedby islabresult",
        "drugitems": "admissionid orderid ordercategoryid ordercategory itemid item isadditive "
        "isconditional rate rateunit rateunitid ratetimeunitid doserateperkg dose doseunit "
        "doserateunit doseunitid doserateunitid administered administeredunit administeredunitid "
        "action start stop duration solutionitemid solutionitem solutionadministered "
        "solutionadministeredunit fluidin iscontinuous",
    }
    # A later admission of the patient, so that times need more than 32 bits.
    ADMITTED = 9000 * 3_600_000

    def ms(self, hours):
        return self.ADMITTED + round(hours * 3_600_000)

    def ill(self, stay=1, hours=30, **patient):
        self.ids = {"admissionid": stay}
        usual = {"patientid": stay, "admissioncount": 2, "urgency": 1, "gender": "Vrouw"}
        usual |= {"agegroup": "60-69", "weightgroup": "60-69", "specialty": "Inwendig"}
        usual |= {"admittedat": self.ms(0), "dischargedat": self.ms(hours)}
        self.add("admissions", **(usual | patient))
        for hour in range(hours + 1):
            self.number(6640, hour, 80)
        return self.number(9964, 0, 90, islabresult=1)

    def septic(self, stay=1, **patient):
        return self.ill(stay, **patient).drug(9133, 2, 2.5, 15)

    def number(self, item, hour, value, **more):
        more = {"registeredat": self.ms(hour), "unit": "µmol/l", "comment": 'één "x",\ny'} | more
        self.add("numericitems", itemid=item, value=value, measuredat=self.ms(hour), **more)
        return self

    def choice(self, item, hour, code):
        when = self.ms(hour)
        self.add("listitems", itemid=item, valueid=code, value="Geïntubeerd", measuredat=when)
        return self

    def drug(self, item, start, stop, category, **more):
        times = {"start": self.ms(start), "stop": self.ms(stop)}
        self.add("drugitems", itemid=item, ordercategoryid=category, **times, **more)
        return self


LABELS = {6640: "Hartfrequentie", 6642: "ABP gemiddeld", 9964: "Thrombo's (bloed)"}
LABELS |= {10053: "Lactaat (bloed)", 10079: "CRP (bloed)", 13081: "A_Apache_Score"}
LABELS |= {7106: "Hydrocortison (Solu Cortef)", 7229: "Noradrenaline", 9133: "Ceftriaxon"}


def ward(stays=60, seed=0):
    """That many septic stays of two to five days. The sickest get steroids, and a quarter die."""
    rng, database = random.Random(seed), Amsterdam()
    pump = {"rate": 2, "doseunitid": 10, "doserateunitid": 5, "administeredunit": "mg"}
    for stay in range(7001, 7001 + stays):
        dies, hours = stay % 4 == 0, rng.randint(40, 120)
        age, destination = rng.choice(["18-39", "60-69", "80+"]), "Overleden" if dies else "15"
        database.septic(stay, hours=hours, agegroup=age, destination=destination)
        database.number(13081, 1, 40 if dies else 10)
        for hour in range(0, hours, 4):
            severity = rng.uniform(0.3, 1) if dies else rng.uniform(0, 0.8)
            database.number(6642, hour, round(90 - 35 * severity), unit="mmHg")
            if hour % 24 == 0:
                database.number(10053, hour, round(1 + 4 * severity, 1), islabresult=1)
                database.number(10079, hour, rng.randint(5, 300), islabresult=1)
            if severity > 0.6:
                database.drug(7229, hour, hour + 4, 65, dose=0.5, administered=2, **pump)
                dose = {"administered": rng.choice([50, 100]), "administeredunit": "mg"}
                database.drug(7106, hour + 1, hour + 1.02, 67, **dose)
    for row in [*database.rows["numericitems"], *database.rows["drugitems"]]:
        row["item"] = LABELS[row["itemid"]]
    return database


if __name__ == "__main__":
    ward().write(sys.argv[1], ".csv")
