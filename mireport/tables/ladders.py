"""The tables `fits`, `tests`, `method_verdicts`, and those of the partial model."""

from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.ladder import fit_statistics
from mireport.battery.methods import METHODS
from mireport.battery.statistics import Key, OfTest, p_values
from mireport.models import indices
from mireport.models.dwls import Dwls
from mireport.models.estimators import Estimator
from mireport.models.fitting import Solution
from mireport.models.structure import Structure
from mireport.results import Record
from mireport.verdicts.criteria import all_flags

_FAILED = "A model that this test needs has no usable solution."
_UNTESTABLE = {
    None: "The step adds no restriction to these items.",
    "item": "No other item of the factor is an anchor.",
}


def fit_record(estimator: Estimator, solution: Solution | None, statistics: np.ndarray | None = None) -> Record:
    if solution is None or not solution.converged:
        return {"converged": False, "n_parameters": solution.model.n_parameters if solution else None}
    statistics = fit_statistics(estimator, [solution])[0] if statistics is None else statistics
    chisq, df, rmsea, cfi = statistics.tolist()
    low, high = estimator.rmsea_interval(solution, chisq, df) if np.isfinite(chisq) else (None, None)
    return {
        "chisq": chisq,
        "df": _whole(df),
        "p": p_values(statistics),
        "rmsea": rmsea,
        "rmsea_low": low,
        "rmsea_high": high,
        "cfi": cfi,
        "tli": indices.tli(chisq, df, *estimator.baseline),
        "srmr": estimator.srmr(solution),
        "loglik": None if isinstance(solution.objective, Dwls) else -solution.value,
        "n_parameters": solution.model.n_parameters,
        "converged": True,
        "proper": not solution.improper_items.any() and not impossible_covariances(solution).any(),
    }


def impossible_covariances(solution: Solution) -> np.ndarray:
    """(blocks, latent / residual): whether that covariance matrix has a negative eigenvalue."""
    structure = Structure(solution.model.layout, solution.theta)
    residual = structure.covariances - structure.common_covariances
    return np.stack([np.linalg.eigvalsh(matrix)[:, 0] < 0 for matrix in (structure.latent, residual)], axis=1)


def record_of_test(test: np.ndarray, people_per_group: float = np.nan) -> Record:
    """With `people_per_group`, RMSEA_D too (Savalei et al., 2024)."""
    statistic, df, delta_rmsea, delta_cfi, delta_r2 = test[: OfTest.SKEW_DF].tolist()
    status = "untestable" if df == 0 else "failed" if np.isnan(statistic) else "ok"
    record: Record = {"status": status, "df": _whole(df)}
    if status != "ok":
        return record
    record |= {"statistic": statistic, "p": p_values(test), "delta_rmsea": delta_rmsea, "delta_cfi": delta_cfi}
    if np.isfinite(people_per_group):
        low, high = indices.rmsea_interval(statistic, df, people_per_group)
        record |= {"rmsea_d": indices.rmsea(statistic, df, people_per_group), "rmsea_d_low": low, "rmsea_d_high": high}
    return record | {"delta_r2": delta_r2}


def fits(analysis: Analysis) -> Iterator[Record]:
    battery = analysis.battery
    for key, statistics in battery.statistics.fits.items():
        method = METHODS[key.method]
        if method.joint and key.factor is not None:
            continue
        ladder, steps = battery.fits.ladder(key.method, key.factor), battery.statistics.steps[key]
        for place, model in enumerate(method.models):
            if place and steps[place - 1, OfTest.DF] == 0:
                continue
            record = {"converged": False}
            if ladder:
                record = fit_record(ladder.estimator(key.estimator), ladder.solutions[place], statistics[place])
            yield _identity(analysis, key) | {"model": model} | record


def tests(analysis: Analysis) -> Iterator[Record]:
    yield from _steps(analysis)
    for factor in range(len(analysis.responses.scale.factors)):
        for key in analysis.battery.statistics.items:
            yield from _items(analysis, key, factor)


def method_verdicts(analysis: Analysis) -> Iterator[Record]:
    scale = analysis.responses.scale
    for label, flags in all_flags(analysis.battery.statistics, scale, analysis.spec.criteria, "bonferroni"):
        from_items = (label.level, label.baseline) == ("any_item", "constrained") and not METHODS[label.method].joint
        if (label.level == "scale" or from_items) and flags.tested[0]:
            criterion = {"lrt": "any_item", "delta_r2": "any_item_delta_r2"}[label.criterion] if from_items else None
            yield _identity(analysis, Key(label.method, label.estimator, label.factor)) | {
                "hypothesis": label.hypothesis,
                "criterion": criterion or label.criterion,
                "rejected": truth(flags.flagged[0]),
            }


def partial_fits(analysis: Analysis) -> Iterator[Record]:
    loadings_freed = any(own.loading for steps in analysis.partial_steps.values() for own in steps.releases)
    for model, solution in zip(("partial metric", "partial"), analysis.partial_models, strict=False):
        if analysis.estimator and (loadings_freed or model == "partial"):
            identity = {"method": analysis.choice.plan.structural, "estimator": analysis.estimator.name, "model": model}
            yield identity | fit_record(analysis.estimator, solution)


def partial_tests(analysis: Analysis) -> Iterator[Record]:
    name = analysis.choice.plan.structural
    method = METHODS[name]
    for factor, steps in analysis.partial_steps.items():
        loadings_freed = any(own.loading for own in steps.releases)
        models = "configural", "partial metric" if loadings_freed else "metric", "partial"
        for place in range(0 if loadings_freed else 1, 2):
            yield (
                _identity(analysis, Key(name, method.deciding, factor))
                | {"model": models[place + 1], "against": models[place], "hypothesis": method.item_hypotheses[place]}
                | record_of_test(steps.tests[place], _people_per_group(analysis))
                | {"flagged": truth(steps.rejected[place]), "equal_items": steps.equal_items[place]}
            )


def truth(flag: float) -> bool | None:
    return None if np.isnan(flag) else bool(flag)


def _steps(analysis: Analysis) -> Iterator[Record]:
    rule, battery = analysis.rule, analysis.battery
    deciding = {rule.step_key(factor) for factor in range(len(battery.scale.factors))}
    for key, steps in battery.statistics.steps.items():
        method, against = METHODS[key.method], "configural"
        calibrated = rule.calibrated_steps(key, steps)
        hypotheses = [step.hypothesis for step in method.steps]
        rejected = rule.rejects(steps, hypotheses, rule.deciding_p(p_values(steps), calibrated))
        for place, step in enumerate(method.steps):
            record = record_of_test(steps[place], _people_per_group(analysis))
            yield (
                _identity(analysis, key)
                | {"hypothesis": step.hypothesis, "model": step.model, "against": against, "deciding": key in deciding}
                | {
                    "p_calibrated": calibrated[place],
                    "note": _note(record, None, battery.notes.get((key, None, place))),
                }
                | {"flagged": truth(rejected[place]) if record["status"] == "ok" else None}
                | record
            )
            against = against if record["status"] == "untestable" else step.model


def _items(analysis: Analysis, key: Key, factor: int) -> Iterator[Record]:
    rule, battery, scale = analysis.rule, analysis.battery, analysis.responses.scale
    deciding = rule.deciding_family(factor)
    for place, hypothesis in enumerate(METHODS[key.method].item_hypotheses):
        family = deciding if (key, place) in deciding else [(key, place)]
        part = family.index((key, place))
        adjusted = np.minimum(rule.adjusted_items(battery.statistics, family, factor)[:, part], 1)
        calibrated = rule.calibrated_items(analysis.ranked, family, factor)[:, part] + 0 * adjusted
        flagged = rule.deciding_p(adjusted, calibrated) < rule.criteria.alpha
        for own, item in enumerate(scale.members(factor)):
            record = record_of_test(battery.statistics.items[key][item, place])
            yield (
                _identity(analysis, key._replace(factor=factor))
                | {"item": scale.items[item], "hypothesis": hypothesis, "baseline": key.baseline}
                | {"p_adjusted": adjusted[own], "p_calibrated": calibrated[own], "deciding": family is deciding}
                | {"flagged": flagged[own] if record["status"] == "ok" else None}
                | {"note": _note(record, "item", battery.notes.get((key, item, place)))}
                | record
            )


def _note(record: Record, level: str | None, note: str | None) -> str | None:
    return {"failed": _FAILED, "untestable": _UNTESTABLE[level]}.get(record["status"], note)


def _identity(analysis: Analysis, key: Key) -> Record:
    factor = None if key.factor is None else analysis.responses.scale.factors[key.factor]
    return {"factor": factor, "method": key.method, "estimator": key.estimator}


def _people_per_group(analysis: Analysis) -> float:
    """Waves are one sample."""
    return float(np.mean([len(answers) for answers in analysis.responses.answers]))


def _whole(number: float) -> int | None:
    return int(number) if np.isfinite(number) else None
