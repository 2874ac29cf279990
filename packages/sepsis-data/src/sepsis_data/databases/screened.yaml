# Numeric items that are never features, by regular expressions on their labels, in any case.

# Severity scores and workloads are filled in afterwards, from a day's or a shift's worst values.
hindsight:
  - 'apache|\bsaps|\bsofa\b|\baps\b|\btiss\b|\bnas (item|score)|^nice '
  - '^(a|ra|mca)_'  # AmsterdamUMCdb's parts of APACHE
outcome:
  - 'death|\bdied\b|deceased|mortalit|surviv|autops|overle(den|ef)|overlijd|obductie'
  - 'discharge|length of stay|\blos\b|ontslag|ligduur|nazorg'
end_of_life:
  - 'comfort|\bcmo\b|\bdn[ri]\b|code status|hospice|palliat|withdraw.* (care|support|treatment)'
  - 'organ don|\bdonor\b|donati|apnea test|apneu ?test|abstin|chaplain|family'
# Running numbers tell the date, and nothing of the patient.
bookkeeping:
  - '(event|process|order)id\b'
# These are a treatment under study. `previous_steroid` has the last step's dose, on request.
steroids:
  - 'hydrocorti|cortef|predni|medrol|dexamethas|decadron|betamethas'
