"""The table `dropout`, and the change that is reported where dropout is selective."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.dropout import dropout_test
from mireport.battery.methods import METHODS
from mireport.battery.partial import fit_partial
from mireport.errors import Notice
from mireport.results import Record
from mireport.spec.phrases import listing
from mireport.tables.differences import latent_records
from mireport.tables.once import once_per_analysis


@once_per_analysis
def dropout(analysis: Analysis) -> list[Record]:
    """Uncorrected, since missing a selective dropout costs more than a needless full-information fit."""
    responses, records = analysis.responses, []
    for factor, name in enumerate(responses.scale.factors if responses.paired else ()):
        for wave, group in enumerate(responses.groups[1:], start=1):
            if (test := dropout_test(responses, factor, wave)).left:
                related = None if np.isnan(test.p) else bool(test.p < analysis.spec.criteria.alpha)
                records.append({"factor": name, "group": group, "related": related} | test._asdict())
    return records


def selective_waves(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys(record["group"] for record in dropout(analysis) if record["related"]))


@once_per_analysis
def full_information(analysis: Analysis) -> list[Record]:
    """Rows of `differences`, for every factor: dropout that depends on one of them also selects on the others."""
    scale = analysis.responses.scale
    if selective_waves(analysis) and (ladder := analysis.fits.ladder("linear")):
        releases = [release for steps in analysis.partial_steps.values() for release in steps.releases]
        with suppress(np.linalg.LinAlgError):
            solution = fit_partial(ladder, range(len(scale.items)), releases)[1]
            estimator = ladder.estimator(METHODS["linear"].deciding)
            return [
                record
                for factor in range(len(scale.factors))
                for record in latent_records(analysis, factor, "full-information", estimator, solution)
            ]
    return []


def notices(analysis: Analysis) -> Iterator[Record]:
    if not (waves := selective_waves(analysis)):
        return
    message = f"Those who were absent at {listing(waves)} had scored differently before from those who stayed. "
    if pairwise := [method for method in analysis.choice.plan.methods if METHODS[method].categorical]:
        message += (
            f"Pairwise WLSMV assumes that dropout is completely at random, so the verdicts of {listing(pairwise)} are "
            "in doubt, as are the effect sizes and the latent change from them. "
        )
    message += "The observed change is that of those who stayed. "
    if full_information(analysis):
        message += "Use the change from the linear full-information model, which allows for dropout on earlier answers."
    else:
        message += "The linear full-information model that would allow for this failed: no change here can be trusted."
    yield asdict(Notice("selective-dropout", message, prominent=True)) | {"stage": "analysis"}
