"""The few residual covariances that would mend a rejected configural model most."""

import numpy as np

from mireport.models.indices import chisq_p
from mireport.models.modification import Scores


def choose_mends(scores: Scores, items: int, alpha: float) -> tuple[tuple[int, int], ...]:
    """One at a time, at most one per three items, while the best of them is significant after Bonferroni."""
    mends: list[tuple[int, int]] = []
    while len(mends) < items // 3:
        statistic, df = scores.tests()
        best = int(statistic.argmax())
        if not chisq_p(statistic[best], df[best]) < alpha / max(int(np.count_nonzero(df)), 1):
            break
        mends.append((int(scores.pairs[best, 0]), int(scores.pairs[best, 1])))
        scores = scores.after_freeing(best)
    return tuple(mends)
