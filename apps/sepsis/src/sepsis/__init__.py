"""From raw ICU files to a sepsis treatment policy and an honest verdict on it."""
