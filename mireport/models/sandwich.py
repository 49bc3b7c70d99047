"""The sandwich VBV: V inverts the Hessian within a model, and the meat B is the covariance of the summed scores.

The meat is an operator, since it is block diagonal only while no cluster holds people of two groups.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mireport.models.inverse import Inverse


class Traces(NamedTuple):
    """Of one model, or of an array of them. An estimator fills in those that it uses."""

    first: np.ndarray | float = 0.0  # tr VB, which scales the chi-square's mean (Satorra & Bentler, 1994)
    second: np.ndarray | float = 0.0  # tr (VB)², which scales its variance
    of_gamma_squared: np.ndarray | float = 0.0  # tr V D'Γ²D, which that variance also needs under DWLS


class Product(Protocol):
    """VB, of which only traces are needed."""

    @property
    def trace(self) -> float: ...

    @property
    def trace_of_square(self) -> float: ...


class Meat(Protocol):
    @property
    def blocks(self) -> np.ndarray:
        """(blocks, slots, slots): the diagonal blocks of B."""

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        """B times columns (blocks, slots, n)."""

    def after(self, inverse: Inverse) -> Product:
        """VB."""


@dataclass(frozen=True)
class BlockMeat:
    """Of groups that were sampled independently."""

    blocks: np.ndarray  # (blocks, slots, slots)

    def __matmul__(self, columns: np.ndarray) -> np.ndarray:
        return self.blocks @ columns

    def after(self, inverse: Inverse) -> Product:
        return inverse.reduce(self.blocks)


class Sandwich(Protocol):
    """At one full vector."""

    @property
    def hessian(self) -> np.ndarray:
        """(blocks, slots, slots): the observed information, or for least squares D'WD."""

    @property
    def meat(self) -> Meat: ...


@dataclass(frozen=True)
class LikelihoodSandwich:
    hessian: np.ndarray
    meat: Meat
