"""Codes that run the other way in one group or wave, on some of a factor's items or on all."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from mireport.data.coding.direction import Correlations
from mireport.spec.phrases import listing

_CLEAR_R, _CLEAR_Z = 0.15, 3
_SD_RATIOS = 0.6, 1.6  # a free slope would let one group be the other's mirror image
# Of all items and of the best majority: the χ² as coded has to pass this multiple of that backwards, by this much.
_TIMES, _MARGIN = np.array([3, 1.5]), np.array([20, 5])


def reversals(answers: Mapping[str, np.ndarray], items: Sequence[str], factor: str, whole: bool) -> Iterator[str]:
    """What shows it, from each group's (people, items). `whole` also looks for ordinal items all reversed."""
    largest = max(sorted(answers), key=lambda label: len(answers[label]))
    base = Correlations.of(answers[largest])
    for label in (label for label in answers if label != largest):
        opposed = _clear_signs(base) * _clear_signs(Correlations.of(answers[label])) < 0
        item = opposed.sum(axis=1).argmax()
        if opposed[item].sum() >= max(2, len(items) / 4):
            yield (
                f"the correlations of {items[item]} with {listing(np.array(items)[opposed[item]], 6)} have one sign in "
                f"{largest} and the other in {label}, as if some items were reversed in only one of them"
            )
        elif whole and is_mirror_image(answers[label], answers[largest]):
            yield (
                f"the answers to the items of {factor} in {label} match those in {largest} only when read backwards, "
                "as if the codes ran the other way in one of them"
            )


def is_mirror_image(answers: np.ndarray, base: np.ndarray) -> bool:
    """Such a group's correlations are as anyone's, so only its thresholds can show it.

    A true difference moves them along the loadings. Reversed codes make the easy items hard, and turn the spacing of
    each item's thresholds round.
    """
    both = np.concatenate([answers, base])
    cuts = np.unique(both[~np.isnan(both)])[1:]
    loadings = np.linalg.eigh(Correlations.of(base).r)[1][:, -1]
    of_base, (thresholds, variances) = _thresholds(base, cuts), _thresholds(answers, cuts)
    as_coded = _misfits(*of_base, thresholds, variances, loadings)
    backwards = _misfits(*of_base, -thresholds[:, ::-1], variances[:, ::-1], loadings)
    return bool((as_coded > _TIMES * backwards + _MARGIN).all())


def _clear_signs(correlations: Correlations) -> np.ndarray:
    size = np.abs(correlations.r)
    return np.asarray(np.sign(correlations.r) * ((size >= _CLEAR_R) & (size * np.sqrt(correlations.pairs) > _CLEAR_Z)))


def _thresholds(answers: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(items, cuts) in probits, and their sampling variances."""
    people = np.count_nonzero(~np.isnan(answers), axis=0)[:, None]
    shares = ((answers[..., None] < cuts).sum(axis=0) + 0.5) / (people + 1)
    probits = ndtri(shares)
    return probits, 2 * np.pi * np.exp(probits**2) * shares * (1 - shares) / np.maximum(people, 1e-9)


def _misfits(
    base: np.ndarray, base_variances: np.ndarray, own: np.ndarray, variances: np.ndarray, loadings: np.ndarray
) -> np.ndarray:
    """The χ² of all items, and of the majority that fits best: a few biased items can pass for a mirror image."""
    weights, kept, found = 1 / (base_variances + variances), np.ones(len(base), bool), []
    along = np.broadcast_to(loadings[:, None], base.shape)
    while 2 * kept.sum() > len(kept):
        root = np.sqrt(weights) * kept[:, None]
        design = np.column_stack([(root * base).ravel(), (root * along).ravel()])
        slope = np.clip(np.linalg.lstsq(design, (root * own).ravel())[0][0], *_SD_RATIOS)
        gaps = (root * (own - slope * base)).reshape(-1, 1)
        gaps -= design[:, 1:] @ np.linalg.lstsq(design[:, 1:], gaps)[0]
        by_item = (gaps.reshape(base.shape) ** 2).sum(axis=1)
        found.append(by_item.sum())
        kept[np.where(kept, by_item, -1).argmax()] = False
    return np.array([found[0], found[-1]])
