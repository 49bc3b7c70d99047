#!/usr/bin/env python3
"""Compare a results.json with a reference case's expected.json.

Every value in the expected file has to be in the results, within the tolerances stated in this
file. Further records and fields in the results are ignored, as are null expected values.
Exit status: 0 when all values agree, 1 on any miss or when nothing was compared.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

Record = dict[str, Any]
Tables = dict[str, list[Record]]


class Tolerance(NamedTuple):
    """The larger of the two allowances applies."""

    absolute: float = 0.0
    relative: float = 0.0

    def around(self, value: float) -> tuple[float, float]:
        width = max(self.absolute, self.relative * abs(value))
        return value - width, value + width


IDENTIFIERS = {
    "samples": ("grouping", "group"),
    "fits": ("grouping", "factor", "method", "estimator", "model"),
    "tests": ("grouping", "factor", "method", "estimator", "item", "hypothesis", "baseline"),
    "latent": ("grouping", "factor", "method", "estimator", "model", "group"),
}

INDICES = ("rmsea", "rmsea_low", "rmsea_high", "cfi", "tli", "srmr", "delta_rmsea", "delta_cfi")
TOLERANCES = {
    **dict.fromkeys(("n", "df", "n_parameters"), Tolerance()),
    **dict.fromkeys(("chisq", "statistic"), Tolerance(0.02, 0.002)),
    **dict.fromkeys(INDICES, Tolerance(5e-4)),
    "loglik": Tolerance(0.02),
    "delta_r2": Tolerance(2e-5, 0.002),
    "mean": Tolerance(0.002, 0.002),
    "variance": Tolerance(0.002, 0.003),
    "mean_se": Tolerance(0.0, 0.02),
}
# Regressions on EAP scores inherit the quadrature and convergence error of the scoring model.
EAP_TOLERANCES = {**TOLERANCES, "statistic": Tolerance(0.1, 0.01), "delta_r2": Tolerance(1e-4, 0.01)}
# A p value may be that of any statistic within tolerance, give or take this much.
P_SLACK = Tolerance(1e-12, 1e-6)


def chisq_tail(statistic: float, df: int) -> float:
    """Upper tail of the chi-square distribution, by the finite sum that whole df allow."""
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = (k + df % 2 / 2 for k in range(df // 2))
    terms = (math.exp(a * math.log(half) - half - math.lgamma(a + 1)) for a in powers)
    return math.fsum(terms) + (math.erfc(math.sqrt(half)) if df % 2 else 0.0)


def accepted_range(expected: Record, field: str) -> tuple[float, float]:
    tolerances = EAP_TOLERANCES if "EAP" in expected.get("source", "") else TOLERANCES
    if field != "p":
        return tolerances[field].around(expected[field])
    low, high = accepted_range(expected, "statistic" if "statistic" in expected else "chisq")
    return (
        P_SLACK.around(chisq_tail(high, expected["df"]))[0],
        P_SLACK.around(chisq_tail(low, expected["df"]))[1],
    )


def disagreement(expected: Record, field: str, actual: object) -> str | None:
    wanted = expected[field]
    if isinstance(wanted, bool):
        return None if actual is wanted else f"expected {wanted}, got {actual!r}"
    low, high = accepted_range(expected, field)
    if isinstance(actual, (int, float)) and not isinstance(actual, bool) and low <= actual <= high:
        return None
    return f"expected {wanted} ({low:.8g} to {high:.8g}), got {actual!r}"


class Outcome(NamedTuple):
    """What one expected record came to."""

    values: int
    missed: int
    messages: list[str]


def compare(expected: Tables, results: Tables, methods: Sequence[str] = ()) -> Iterator[Outcome]:
    for table, identifiers in IDENTIFIERS.items():
        found: dict[tuple[Any, ...], list[Record]] = defaultdict(list)
        for record in results.get(table) or []:
            found[tuple(map(record.get, identifiers))].append(record)

        for record in expected.get(table, []):
            if methods and table != "samples" and record["method"] not in methods:
                continue
            key = tuple(map(record.get, identifiers))
            name = " ".join([table, *(str(part) for part in key if part is not None)])
            fields = [f for f, v in record.items() if v is not None and f not in (*identifiers, "source")]
            matches = found[key]
            if len(matches) != 1:
                problem = f"record occurs {len(matches)} times" if matches else "record is missing"
                yield Outcome(len(fields), len(fields), [f"{name}: {problem}"])
                continue
            messages = [
                f"{name}: {field}: {text}"
                for field in fields
                if (text := disagreement(record, field, matches[0].get(field)))
            ]
            yield Outcome(len(fields), len(messages), messages)


def load(path: Path) -> Tables:
    try:
        tables = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {path}: {error}")
    if not isinstance(tables, dict):
        sys.exit(f"{path} does not hold a JSON object")
    return tables


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("expected", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument(
        "--method",
        nargs="+",
        action="extend",
        default=[],
        metavar="M",
        help="compare only these methods, and the sample sizes",
    )
    arguments = parser.parse_args()
    expected, results = load(arguments.expected), load(arguments.results)

    present = {record.get("method") for table in IDENTIFIERS for record in expected.get(table, [])}
    absent = [method for method in arguments.method if method not in present]
    for method in absent:
        print(f"MISS {arguments.expected} has nothing to compare for method {method}")

    values = missed = 0
    for outcome in compare(expected, results, arguments.method):
        values += outcome.values
        missed += outcome.missed
        for message in outcome.messages:
            print("MISS", message)
    print(f"{values - missed} of {values} values agree")
    return 1 if missed or absent or not values else 0


if __name__ == "__main__":
    sys.exit(main())
