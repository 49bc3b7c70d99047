"""Fit one model, compare two. Nothing here knows the steps of an invariance analysis."""
