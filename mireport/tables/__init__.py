"""Mappers from an analysis to the typed records of results.json. They fit nothing, decide nothing and word nothing."""
