"""How to read an effect: its size, and whether its interval gives it a direction."""

import math

from mireport.verdicts.codes import EffectSize

# The dMACS from which each size begins (Nye et al., 2019).
EFFECT_SIZES: dict[EffectSize, float] = {"negligible": 0.0, "small": 0.2, "medium": 0.4, "large": 0.7}


def size_of_effect(dmacs: float) -> EffectSize | None:
    """None for NaN."""
    reached = [size for size, least in EFFECT_SIZES.items() if abs(dmacs) >= least]
    return reached[-1] if reached else None


def excludes_zero(low: float, high: float) -> bool | None:
    """None without an interval."""
    return bool(low > 0 or high < 0) if math.isfinite(low) and math.isfinite(high) else None
