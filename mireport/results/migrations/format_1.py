"""From format 1, which mireport 0.1.0 wrote."""

from typing import Any

from mireport.results.migrations.format_1_tables import add_decisions

# These need the covariance of the estimates, which format 1 does not hold.
_NOT_COMPUTED = "conclusions", "implied", "pairs", "ranks", "rival_anchors", "cutoffs", "conclusion_rates"
_OF_NEWER_DESIGNS = ("bias_sources",)
_UNUSED_MARGIN = 0.2  # only those tables depend on it


def to_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has only the path of the logo, which is not followed."""
    spec = stored["spec"] | {"criteria": {"margin": _UNUSED_MARGIN} | stored["spec"]["criteria"]}
    unweighted = {"survey": [], "categories": [row | {"weighted_count": None} for row in stored["categories"]]}
    return (
        stored
        | {"spec": spec, "logo": None}
        | unweighted
        | add_decisions(stored)
        | {table: [] for table in (*_NOT_COMPUTED, *_OF_NEWER_DESIGNS)}
    )
