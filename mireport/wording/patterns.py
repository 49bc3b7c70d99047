"""What the data made of the loading pattern: factors that they do not bear, and one that they ask for."""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from mireport.analysis import Analysis
from mireport.battery.faults import MOST_INFLATION, Fault
from mireport.battery.statistics import OfFit
from mireport.errors import Notice
from mireport.sample.responses import Scale
from mireport.spec.pattern import FEWEST_ITEMS
from mireport.spec.phrases import listing
from mireport.wording.numbers import index

_CODES = {"collapsed": "factor-collapsed", "runaway": "loading-runs-away", "absorbed": "factor-absorbed"}
_WITHOUT_SECOND_ORDER = "Drop {} from scale.second_order for a model of correlated factors."


def pattern_notices(analysis: Analysis) -> Iterator[Notice]:
    yield from _faults(analysis)
    yield from _negative_disturbances(analysis)
    yield from _weak_means(analysis)
    yield from _wording_factor(analysis)


def _faults(analysis: Analysis) -> Iterator[Notice]:
    scale, groups = analysis.responses.scale, defaultdict[Fault, list[str]](list)
    for fault in analysis.fits.faults:
        groups[fault._replace(group=0)].append(analysis.responses.groups[fault.group])
    for fault, labels in groups.items():
        spoilt = [name for trait, name in enumerate(scale.traits) if fault.spoils(scale, trait)]
        finding, remedy = _finding_and_remedy(scale, fault, listing(labels, 6))
        yield Notice(
            _CODES[fault.kind],
            f"{finding} No difference in {listing(spoilt, last='or')} is given from this model. {remedy}",
            group=labels[0] if len(labels) == 1 else None,
            item=None if fault.item is None else scale.items[fault.item],
            prominent=True,
        )


def _finding_and_remedy(scale: Scale, fault: Fault, groups: str) -> tuple[str, str]:
    name = scale.latents[fault.factor]
    drop = f"Drop {name} from scale.factors{' and scale.orthogonal' * (fault.factor in scale.orthogonal)}"
    if fault.kind == "collapsed":
        finding = f"The factor {name} collapses in {groups}: too few of its loadings are clearly different from 0."
        return finding, f"{drop}; its items then load on their other factors alone."
    if fault.item is not None:
        item, others = scale.items[fault.item], len(scale.indicators(fault.factor)) - 1
        finding = f"The loading of {item} on {name} runs away in {groups}, leaving the item no variance of its own."
        if fault.factor < len(scale.traits):
            return finding, f"Drop {item} from the items of {name}."
        fewer = f", or else {item} from its items" if others >= FEWEST_ITEMS else ""
        return f"{finding} That happens when a factor rests on one or two items.", f"{drop}{fewer}."
    higher = scale.latents[dict(scale.paths)[fault.factor]]
    finding = f"{name} cannot be told apart from {higher} in {groups}: its standardised loading on it runs away to 1."
    return finding, _WITHOUT_SECOND_ORDER.format(higher)


def _negative_disturbances(analysis: Analysis) -> Iterator[Notice]:
    """In the models after the configural one, where a disturbance is free."""
    scale, fits = analysis.responses.scale, analysis.fits
    if not scale.second_order or fits.faults or not (ladder := fits.ladder(fits.plan.primary)):
        return
    fitted = [pair for pair in zip(ladder.method.models, ladder.solutions, strict=True) if pair[1].converged]
    for lower, higher in scale.paths:
        if negative := {model: at for model, own in fitted if (at := own.disturbance_shares[:, lower] < 0).any()}:
            groups = np.array(analysis.responses.groups, object)[np.any(list(negative.values()), axis=0)]
            name, above = scale.latents[lower], scale.latents[higher]
            message = (
                f"{name} can hardly be told apart from {above} in {listing(groups, 6)}: its disturbance variance is "
                f"negative in the {listing(negative)} model{'s' * (len(negative) > 1)}. Such a model is improper, and "
                f"decides nothing about {above}. {_WITHOUT_SECOND_ORDER.format(above)}"
            )
            yield Notice("negative-disturbance", message, prominent=True)


def _weak_means(analysis: Analysis) -> Iterator[Notice]:
    scale = analysis.responses.scale
    for trait, inflation in enumerate(analysis.followup.mean_inflation):
        if inflation > MOST_INFLATION:
            sides = [
                scale.latents[side]
                for side in range(len(scale.traits), len(scale.latents))
                if {*scale.indicators(side)} & {*scale.members(trait)}
            ]
            message = (
                f"The data barely tell the mean of {scale.traits[trait]} from those of {listing(sides)}, whose "
                f"loadings are nearly proportional to its own: the standard error is {np.sqrt(inflation):.1f} times "
                "what it would be without them. No difference is given from the scalar model, and its latent means "
                "should not be interpreted. The conclusion does not rest on them, as it holds those factors' means "
                "equal. To estimate them, drop one of those factors, so that its items define the trait."
            )
            yield Notice("means-barely-determined", message, prominent=True)


def _wording_factor(analysis: Analysis) -> Iterator[Notice]:
    if (better := analysis.followup.wording_factor) is None:
        return
    scale, declared, name = analysis.responses.scale, analysis.battery.statistics.base_fit, "Negative wording"
    while name in (*scale.latents, *scale.items):
        name += " factor"
    items, orthogonal = [scale.items[item] for item in better.items], [*analysis.spec.scale.orthogonal, name]
    changes = (f"{index(declared[part])} to {index(better.fit[part])}" for part in (OfFit.RMSEA, OfFit.CFI))
    message = (
        "The misfit follows the reverse-keyed items, and a factor for their wording fits better: RMSEA goes from "
        "{}, and CFI from {}. This report is of the declared model. ".format(*changes)
        + f"To use the other, add under scale.factors the line `{name}: {json.dumps(items, ensure_ascii=False)}`, and "
        f"under scale the line `orthogonal: {json.dumps(orthogonal, ensure_ascii=False)}`."
    )
    yield Notice("wording-factor", message, prominent=True)
