"""From tests and criteria to true, false or undecided, with reasons."""
