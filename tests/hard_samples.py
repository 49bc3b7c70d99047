"""Faults planted in answers (people, items), in place."""

import numpy as np


def make_heywood(answers, item, others):
    """As the rounded mean of the others, it correlates with them more than any loading of 1 or less allows."""
    answers[:, item] = np.round(answers[:, list(others)].mean(axis=1))


def skip_unless_high(answers, screeners, rest, least):
    answers[np.ix_(answers[:, list(screeners)].sum(axis=1) < least, list(rest))] = np.nan
