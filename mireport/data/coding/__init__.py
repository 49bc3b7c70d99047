"""From the items' columns to numbers."""
