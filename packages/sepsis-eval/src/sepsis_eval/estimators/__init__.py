"""The two working models of the headline. Each turns a policy into a `Difference`."""
