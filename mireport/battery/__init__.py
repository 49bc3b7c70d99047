"""Which models to fit and compare. Real data and every simulated sample go through `run_battery`."""
