"""Draw samples, run the battery on each, and turn its statistics into rates and cutoffs."""
