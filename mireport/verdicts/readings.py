"""How to read a criterion's simulated error rates."""

import math
from collections.abc import Iterable

from mireport.battery.statistics import Statistics, p_values
from mireport.verdicts.codes import Reading
from mireport.verdicts.rule import FEWEST_IN_TAIL, MOST_FAILED, Rule

_LIBERAL = 1.5  # Bradley's (1978) bound on a false-positive rate, as a multiple of α
_BLIND_BELOW = 0.5  # power for a large violation
_APART = 0.2  # SDs between latent means, below which misfit cannot pass for bias to any extent that shows
_Z = 1.96


def is_reliable(usable: int, failed: int) -> bool:
    """By the replications in which the criterion could be applied, and those in which it could not."""
    return failed <= MOST_FAILED * (usable + failed)


def read_criterion(
    *, fpr: float, fpr_low: float, power_large: float, usable: int, failed: int, alpha: float
) -> Reading:
    if not is_reliable(usable, failed):
        return "unreliable"
    if (usable + failed + 1) * alpha < FEWEST_IN_TAIL:
        return "inconclusive"
    if fpr > _LIBERAL * alpha and fpr_low > alpha:
        return "cries wolf"
    return "blind" if power_large < _BLIND_BELOW else "trustworthy"


def read_whole_rule(usable: int, failed: int) -> Reading | None:
    """The rule is several tests at α each, so α is not its standard."""
    return None if is_reliable(usable, failed) else "unreliable"


def misfit_can_pass_for_bias(statistics: Statistics, latent_differences: Iterable[float], rule: Rule) -> bool:
    """The simulated samples then hold only part of what makes an invariant scale look biased."""
    misfits = p_values(statistics.base_fit) < rule.criteria.alpha
    return bool(misfits) and any(abs(d) >= _APART for d in latent_differences)


def replications_to_decide(alpha: float) -> int:
    return math.ceil(FEWEST_IN_TAIL / alpha) - 1


def monte_carlo_margin(alpha: float, replications: int) -> float:
    """Half the 95% range of the share of simulated samples beyond a value whose true p is α."""
    return _Z * math.sqrt(alpha * (1 - alpha) / replications)


def depends_on_seed(calibrated_p: float, alpha: float, replications: int) -> bool:
    share = (calibrated_p * (replications + 1) - 1) / replications  # a calibrated p counts the data too
    return bool(abs(share - alpha) < monte_carlo_margin(alpha, replications))
