"""From fitted models and decisions to the records of results.json."""
