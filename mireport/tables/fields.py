"""The fit fields and the test fields, which several tables share."""

from dataclasses import replace

import numpy as np

from mireport.battery.ladder import fit_statistics
from mireport.battery.statistics import OfFit, OfTest, p_values
from mireport.models import indices
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.results.records.ladders import FitFields, TestFields

NO_FIT = FitFields(converged=False)


def fit_fields(estimator: Estimator, solution: Solution, statistics: np.ndarray | None = None) -> FitFields:
    """`statistics` is (OfFit,), where the battery has them already."""
    if not solution.converged:
        return replace(NO_FIT, n_parameters=solution.model.n_parameters)
    statistics = fit_statistics(estimator, [solution])[0] if statistics is None else statistics
    chisq, df = float(statistics[OfFit.CHISQ]), float(statistics[OfFit.DF])
    low, high = estimator.rmsea_interval(solution, chisq, df) if np.isfinite(chisq) else (None, None)
    return FitFields(
        chisq=chisq,
        df=_whole(df),
        p=float(p_values(statistics)),
        rmsea=statistics[OfFit.RMSEA],
        rmsea_low=low,
        rmsea_high=high,
        cfi=statistics[OfFit.CFI],
        tli=float(indices.tli(chisq, df, *estimator.baseline)),
        srmr=estimator.srmr(solution),
        loglik=solution.loglik,
        n_parameters=solution.model.n_parameters,
        converged=True,
        proper=solution.proper,
    )


def chisq_fields(statistic: float, df: float) -> TestFields:
    if df == 0 or np.isnan(statistic):
        return TestFields(status="untestable" if df == 0 else "failed", df=_whole(df))
    return TestFields(status="ok", statistic=statistic, df=_whole(df), p=float(indices.chisq_p(statistic, df)))


def difference_fields(test: np.ndarray, people_per_group: float | None = None) -> TestFields:
    """`test` is (OfTest,). With `people_per_group`, RMSEA_D too (Savalei et al., 2024)."""
    statistic, df = float(test[OfTest.STATISTIC]), float(test[OfTest.DF])
    fields = chisq_fields(statistic, df)
    if fields.status != "ok":
        return fields
    fields = replace(fields, delta_rmsea=test[OfTest.DELTA_RMSEA], delta_cfi=test[OfTest.DELTA_CFI])
    if people_per_group is None:
        return fields
    low, high = indices.rmsea_interval(statistic, df, people_per_group)
    rmsea_d = float(indices.rmsea(statistic, df, people_per_group))
    return replace(fields, rmsea_d=rmsea_d, rmsea_d_low=low, rmsea_d_high=high)


def _whole(number: float) -> int | None:
    return int(number) if np.isfinite(number) else None
