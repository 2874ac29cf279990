"""The page that describes a cohort, and the templates that other pages extend."""
