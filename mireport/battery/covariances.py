"""The few residual covariances that would help a rejected configural model most."""

import numpy as np

from mireport.models.indices import chisq_p
from mireport.models.modification import ScoreTests


def choose_covariances(candidates: ScoreTests, items: int, alpha: float) -> tuple[tuple[int, int], ...]:
    """One at a time, at most one per three items, while the best of them is significant after Bonferroni."""
    chosen: list[tuple[int, int]] = []
    while len(chosen) < items // 3:
        statistic, df = candidates.tests()
        best = int(statistic.argmax())
        if not chisq_p(statistic[best], df[best]) < alpha / max(int(np.count_nonzero(df)), 1):
            break
        first, second = candidates.pairs[best].tolist()
        chosen.append((first, second))
        candidates = candidates.after_freeing(best)
    return tuple(chosen)
