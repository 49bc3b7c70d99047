"""From a spec and its data file to the answers of each grouping."""
