"""How finely the same computations are carried out for the user's data and for a simulated sample."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike


@dataclass(frozen=True, kw_only=True)
class Precision:
    dtype: DTypeLike  # of the large matrix products; all else is float64
    tolerance: float  # on g'Vg, twice the gain left in half the chi-square
    refit_tolerance: float  # the same for item models of which only the minimum is used
    noise: float  # the rise in the objective that a line search puts down to rounding
    spacing: float  # of the quadrature nodes, in units of the narrowest posterior SD
    reach: float  # of the nodes, in latent SDs
    leak: float  # the posterior mass that a panel of people may have at the edge of its nodes
    series: float  # the share of its sum at which a series is cut off

    def dtype_for(self, people: int) -> DTypeLike:
        """float32's rounding grows with the counts, and passes `noise` in very large groups."""
        return self.dtype if people <= 10_000 else np.float64


REPORTED = Precision(
    dtype=np.float64, tolerance=1e-7, refit_tolerance=1e-3, noise=1e-6, spacing=1.0, reach=6.0, leak=1e-4, series=2e-6
)
SIMULATED = Precision(
    dtype=np.float32, tolerance=1e-3, refit_tolerance=1e-2, noise=2e-3, spacing=1.2, reach=5.0, leak=2e-3, series=5e-5
)
