"""The columns and tables that format 2 adds, worked out from what format 1 stored.

The values and phrases here are those of mireport 0.1.0, and must not follow later changes to the rule or its wording.
"""

from typing import Any

from mireport.results.tables import Row, Tables

_GUIDES = {
    "fewest_equal_items": 2,
    "most_non_invariant": 0.25,
    "dmacs_small": 0.2,
    "dmacs_medium": 0.4,
    "dmacs_large": 0.7,
    "biased_share": 0.2,
    "loading_drop_small": 0.1,
    "loading_drop_large": 0.2,
    "shift_small": 0.25,
    "shift_large": 0.5,
    "most_failed": 0.1,
}
_NOT_IN_RELIABILITY = ("alpha", "omega_hierarchical", "ecv", "total_n", "total_mean", "total_sd")
_JOINT = ("ccfa", "ccfa-wu", "linear")
_WITH_INTERCEPTS = ("linear", "tobit")
_EQUAL_LOADINGS = ("metric", "scalar", "strict", "partial metric", "partial scalar")

# Format 1 has a cause only in the words of the reason. The first phrase that is found gives it.
_CAUSES = {
    "so it may come from misfit.": "misfit",
    "the items hardly measure a common trait": "no-factor",
    "But the configural model fits poorly": "poor-base",
    "But most of the factor's items did": "most-flagged",
    "But other anchors, among them this item": "rival-anchors",
    "But the nominal WLSMV test": "borderline",
    "It is its factor's only anchor": "only-anchor",
    "No anchored test was run": "no-anchored-test",
}
_OBSTACLES = {
    "Alignment needs most of them to.": "most-items-depart",
    "But another alignment": "ambiguous",
    "But over all groups": "above-guide",
    "But the model misses both": "misfit",
}


def add_decisions(stored: dict[str, Any]) -> Tables:
    """The tables that differ in format 2, each with all of its columns."""
    analyses = [_analysis(row) for row in stored["analyses"]]
    supports_claims = {row["grouping"]: row["supports_claims"] for row in analyses}
    return {
        "analyses": analyses,
        "guides": [{"grouping": row["grouping"]} | _GUIDES for row in analyses],
        "methods": [row | {"fit_indices": row["method"] in _JOINT} for row in stored["methods"]],
        "verdicts": [_verdict(row, supports_claims[row["grouping"]]) for row in stored["verdicts"]],
        "partial_fits": [row | {"factor": None} for row in stored["partial_fits"]],
        "partial_tests": [
            row | {"deciding": True, "enough_equal": row["equal_items"] >= _GUIDES["fewest_equal_items"]}
            for row in stored["partial_tests"]
        ],
        "reliability": [row | dict.fromkeys(_NOT_IN_RELIABILITY) for row in stored["reliability"]],
        "estimates": [row | {"standardised": None} for row in stored["estimates"]],
        "effects": [
            row
            | {
                "signed_size": _size(row["dmacs_signed"]),
                "excludes_zero": _excludes_zero(row["bias_low"], row["bias_high"]),
            }
            for row in stored["effects"]
        ],
        "differences": [
            row | {"excludes_zero": _excludes_zero(row["d_low"], row["d_high"])} for row in stored["differences"]
        ],
        "comparable": [
            row | {"cause": None if row["comparable"] else _cause(row, _OBSTACLES, "no-solution")}
            for row in stored["comparable"]
        ],
        "alignment": [_alignment(row) for row in stored["alignment"]],
    }


def _analysis(row: Row) -> Row:
    method = row["primary_method"]
    linear = method in _WITH_INTERCEPTS
    return row | {
        "joint": method in _JOINT,
        "fit_indices": method in _JOINT,
        "location": "intercept" if linear else "threshold",
        "fit_estimator": row["primary_estimator"],
        "drawn_from": "model" if row["replications"] else None,
        "rates_are_lower_bounds": False,
        "base_method": method if method in _JOINT else "linear" if linear else "ccfa",
        "base_estimator": "MLR" if linear else "WLSMV",
        "supports_claims": row["base_fit"] not in ("poor", "failed"),
    }


def _verdict(row: Row, supports_claims: bool) -> Row:
    associations = False if row["compare_means"] is False else None
    if row["level"] in _EQUAL_LOADINGS and supports_claims:
        associations = True
    cause = _cause(row, _CAUSES, "failed") if row["invariant"] is None else None
    return row | {"cause": cause, "compare_associations": associations}


def _alignment(row: Row) -> Row:
    overall = row["item"] is None and row["parameter"] is None
    return row | {"within_guide": row["non_invariant_share"] <= _GUIDES["most_non_invariant"] if overall else None}


def _cause(row: Row, by_phrase: dict[str, str], otherwise: str) -> str:
    return next((cause for phrase, cause in by_phrase.items() if phrase in row["reason"]), otherwise)


def _size(dmacs: float | None) -> str | None:
    if dmacs is None:
        return None
    return next((size for size in ("large", "medium", "small") if abs(dmacs) >= _GUIDES[f"dmacs_{size}"]), "negligible")


def _excludes_zero(low: float | None, high: float | None) -> bool | None:
    return None if low is None or high is None else low > 0 or high < 0
