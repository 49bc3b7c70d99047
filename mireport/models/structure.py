"""The factor model's implied means ν + Λκ and covariances ΛΦΛ' + Θ, and their derivatives."""

from functools import cached_property

import numpy as np

from mireport.models.parameters import Layout


class Structure:
    """At full vectors (..., slots). Without such slots, intercepts are 0 and residual variances 1."""

    def __init__(self, layout: Layout, theta: np.ndarray) -> None:
        self._layout, self._theta = layout, theta
        slots = layout.slots
        self.loadings = theta[..., slots["loading"]]
        self.residuals = theta[..., slots["residual"]] if "residual" in slots else np.ones_like(self.loadings)
        self._item_means = theta[..., slots["mean"]][..., layout.factor_of]
        self.means = self.loadings * self._item_means
        if "intercept" in slots:
            self.means += theta[..., slots["intercept"]]
        self.latent = theta[..., slots["variance"], None] * np.eye(layout.factors)
        first, second = layout.factor_pairs
        self.latent[..., first, second] = self.latent[..., second, first] = theta[..., slots["factor_covariance"]]
        self._pattern = self.loadings[..., None] * layout.membership
        self._reach = self.loadings[..., None] * self.latent[..., layout.factor_of, :]  # ΛΦ
        self.variances = np.vecdot(self._reach, self._pattern) + self.residuals

    @property
    def common_covariances(self) -> np.ndarray:
        """ΛΦΛ'."""
        return self._reach[..., self._layout.factor_of] * self.loadings[..., None, :]

    @property
    def residual_shares(self) -> np.ndarray:
        return self.residuals / self.variances

    @cached_property
    def covariances(self) -> np.ndarray:
        implied = self.common_covariances
        np.einsum("...ii->...i", implied)[...] = self.variances
        first, second = self._layout.residual_pairs
        if len(first):
            implied[..., first, second] += self._theta[..., self._layout.slots["residual_covariance"]]
            implied[..., second, first] = implied[..., first, second]
        return implied

    def pull_back(self, in_means: np.ndarray, in_covariances: np.ndarray) -> np.ndarray:
        """A gradient in the means and the (symmetric) covariance matrix, as one in the slots; 0 for thresholds."""
        layout, slots = self._layout, self._layout.slots
        gradient = np.zeros(self._theta.shape)
        through = in_covariances @ self._pattern
        in_latent = self._pattern.mT @ through
        gradient[..., slots["loading"]] = (
            2 * np.vecdot(through, self.latent[..., layout.factor_of, :]) + in_means * self._item_means
        )
        gradient[..., slots["mean"]] = (in_means * self.loadings) @ layout.membership
        gradient[..., slots["variance"]] = np.einsum("...ii->...i", in_latent)
        gradient[..., slots["factor_covariance"]] = 2 * in_latent[..., *layout.factor_pairs]
        first, second = layout.residual_pairs
        gradient[..., slots["residual_covariance"]] = 2 * in_covariances[..., first, second]
        if "intercept" in slots:
            gradient[..., slots["intercept"]] = in_means
        if "residual" in slots:
            gradient[..., slots["residual"]] = np.einsum("...ii->...i", in_covariances)
        return gradient

    def second_derivatives(self, in_means: np.ndarray, in_covariances: np.ndarray) -> np.ndarray:
        """(..., slots, slots): what the moments' second derivatives add to a Hessian. Each involves a loading."""
        layout, slots = self._layout, self._layout.slots
        own, through, (first, second) = layout.membership, 2 * in_covariances @ self._pattern, layout.factor_pairs
        half = np.zeros((*self._theta.shape, layout.size))
        rows = half[..., slots["loading"], :]
        rows[..., slots["loading"]] = in_covariances * (own @ self.latent @ own.T)
        rows[..., slots["mean"]] = in_means[..., None] * own
        rows[..., slots["variance"]] = through * own
        rows[..., slots["factor_covariance"]] = (
            through[..., first] * own[:, second] + through[..., second] * own[:, first]
        )
        return half + half.mT

    def derivatives(self) -> np.ndarray:
        """(3, ..., variables, slots): each slot moves the means by the first, and the covariances by ab' + ba'."""
        layout, slots = self._layout, self._layout.slots
        result = np.zeros((3, *self.loadings.shape, layout.size))
        means, a, b = result
        unit = np.eye(layout.variables)
        means[..., slots["loading"]] = unit * self._item_means[..., None]
        a[..., slots["loading"]], b[..., slots["loading"]] = unit, self._reach[..., layout.factor_of]
        means[..., slots["mean"]] = self._pattern
        a[..., slots["variance"]], b[..., slots["variance"]] = self._pattern, self._pattern / 2
        for side, factors, variables in zip((a, b), layout.factor_pairs, layout.residual_pairs, strict=True):
            side[..., slots["factor_covariance"]] = self._pattern[..., factors]
            side[..., slots["residual_covariance"]] = unit[:, variables]
        if "intercept" in slots:
            means[..., slots["intercept"]] = unit
        if "residual" in slots:
            a[..., slots["residual"]], b[..., slots["residual"]] = unit, unit / 2
        return result
