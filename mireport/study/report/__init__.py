"""The report of a Monte Carlo study."""
