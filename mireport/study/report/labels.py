"""What the report calls a study's conditions and tests."""

from collections.abc import Callable, Iterable, Sequence

from mireport.report import apa, names
from mireport.study.conditions import Bias, Condition, Pattern
from mireport.study.rates import FALSE_POSITIVE, ITEM_VERDICT, OTHER_DIF, SCALE_VERDICT, TRUE_POSITIVE, Check

OUTCOMES = {
    FALSE_POSITIVE: "False positives",
    TRUE_POSITIVE: "True positives",
    OTHER_DIF: "Flagged under DIF of another kind",
}
VERDICTS = {SCALE_VERDICT: "Scale found non-invariant", ITEM_VERDICT: "A given biased item found"}


def sizes(values: Sequence[int]) -> str:
    if len(set(values)) == 1:
        return f"{len(values)}{apa.NBSP}×{apa.NBSP}{apa.whole(values[0])}"
    return " + ".join(map(apa.whole, values))


def _numbers(values: Sequence[float]) -> str:
    return ", ".join(map(apa.setting, values if len(set(values)) > 1 else values[:1]))


def _pattern(pattern: Pattern) -> str:
    return pattern.name or _numbers(pattern.values)


def _bias(bias: Bias, items: int) -> str:
    if not bias.share:
        return "none"
    change = {"lower": "−", "higher": "+", "mixed": "±"}[bias.direction or ""] + apa.setting(bias.size)
    return f"{change} in {bias.count(items)}{apa.NBSP}item{'s' * (bias.count(items) > 1)}"


FACTORS: dict[str, Callable[[Condition], str]] = {
    "Items": lambda condition: str(condition.items),
    "Categories": lambda condition: str(condition.categories),
    "Loadings": lambda condition: _pattern(condition.loadings),
    "Thresholds": lambda condition: _pattern(condition.thresholds),
    "Item offsets": lambda condition: _numbers(condition.item_offsets),
    "Latent mean": lambda condition: _numbers(condition.latent_means),
    "Latent SD": lambda condition: _numbers(condition.latent_sds),
    "Loading DIF": lambda condition: _bias(condition.loading_dif, condition.items),
    "Threshold DIF": lambda condition: _bias(condition.threshold_dif, condition.items),
    "Groups": lambda condition: sizes(condition.sizes),
}


def varying(conditions: Iterable[Condition]) -> list[str]:
    conditions = list(conditions)
    return [factor for factor, level in FACTORS.items() if len(set(map(level, conditions))) > 1]


def constant(conditions: Iterable[Condition]) -> list[str]:
    conditions = list(conditions)
    return _levels(conditions[0], [factor for factor in FACTORS if factor not in varying(conditions)])


def design(condition: Condition, factors: Iterable[str]) -> str:
    """Its DIF, and its levels of the `factors` other than the groups' sizes."""
    kinds = {"Loading DIF": condition.loading_dif, "Threshold DIF": condition.threshold_dif}
    others = [factor for factor in factors if factor not in (*kinds, "Groups")]
    return apa.capital("; ".join(_levels(condition, [kind for kind, bias in kinds.items() if bias.share] + others)))


def _levels(condition: Condition, factors: Iterable[str]) -> list[str]:
    return [f"{apa.lower_first(factor)} {FACTORS[factor](condition)}" for factor in factors]


def methods_in_prose(methods: Iterable[str]) -> list[str]:
    return [f"{names.METHODS_IN_PROSE[method]} ({names.SHORT_METHODS[method]})" for method in methods]


def method(check: Check) -> str:
    estimator = f" {check.estimator}" if check.method != "lor" else ""
    return names.SHORT_METHODS[check.method or ""] + estimator + (f", {check.baseline}" if check.baseline else "")


def criterion(check: Check) -> str:
    return apa.capital(check.hypothesis or "") if check.level == "fit" else names.CRITERIA[check.criterion or ""]


def question(check: Check) -> str:
    """What the checks of one table or one block of a figure have in common."""
    if check.level == "fit":
        return "Exact Fit"
    tested = "Parameters" if check.hypothesis == "both" else apa.capital(check.hypothesis or "")
    return f"Equal {tested} in {'the Scale' if check.level == 'scale' else 'One Item'}"


def test(check: Check) -> str:
    return f"Fit of the {check.hypothesis} model" if check.level == "fit" else question(check).capitalize()
