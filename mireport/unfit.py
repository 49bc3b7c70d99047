"""The items and groups that have to go for the deciding models to have a solution. An item goes before a group."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from mireport.battery.alone import unfit_groups
from mireport.battery.fits import Fits
from mireport.battery.runaways import find_runaways
from mireport.data.grouping.selection import Unfit
from mireport.data.prepare import Dataset, prepare
from mireport.errors import InputError
from mireport.planning import fits_of
from mireport.spec.schema import Spec

if TYPE_CHECKING:
    import pandas as pd


def prepare_without_unfit(spec: Spec, data: "pd.DataFrame | None") -> Dataset:
    def without(name: str, unfit: Unfit) -> Fits | None:
        """None if the factor, its anchors or its covariances cannot spare these items."""
        with suppress(InputError):
            for grouping in prepare(spec, data, {name: unfit}).groupings:
                if grouping.name == name:
                    return fits_of(spec, grouping.responses)
        return None

    dataset = prepare(spec, data)
    unfit = {
        own.name: _find_unfit(fits_of(spec, own.responses), partial(without, own.name)) for own in dataset.groupings
    }
    return prepare(spec, data, unfit) if any(map(any, unfit.values())) else dataset


def _find_unfit(whole: Fits, without: Callable[[Unfit], Fits | None]) -> Unfit:
    """A factor that runs out of items to spare gets them all back."""
    fits, gone, exhausted = whole, [], set()
    while runaway := next((own for own in find_runaways(fits) if own.factor not in exhausted), None):
        gone.append(runaway)
        if not (fewer := without(Unfit(items={own.item: own.groups for own in gone}, groups={}))):
            exhausted.add(runaway.factor)
            gone = [own for own in gone if own.factor != runaway.factor]
            fewer = without(Unfit(items={own.item: own.groups for own in gone}, groups={})) if gone else whole
        if fewer is None:
            fits, gone = whole, []
            break
        fits = fewer
    return Unfit(items={own.item: own.groups for own in gone}, groups=unfit_groups(fits))
