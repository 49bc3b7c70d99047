"""The factor model's implied means ν + Λκ and covariances ΛΦΛ' + Θ, and their derivatives."""

from functools import cached_property

import numpy as np

from mireport.models.parameters import Layout


class Structure:
    """At full vectors (..., slots). Without such slots, intercepts are 0 and residual variances 1."""

    def __init__(self, layout: Layout, theta: np.ndarray) -> None:
        self._layout, self._theta = layout, theta
        slots, stack = layout.slots, theta.shape[:-1]
        self.loadings = theta[..., slots["loading"]]  # in the order of `layout.loading_variable`
        self.loading_matrix = np.zeros((*stack, layout.variables, layout.factors))  # Λ
        self.loading_matrix[..., layout.loading_variable, layout.loading_factor] = self.loadings
        self._kappa = theta[..., slots["mean"]]
        self.means = (self.loading_matrix @ self._kappa[..., None])[..., 0]  # (..., variables)
        if "intercept" in slots:
            self.means += theta[..., slots["intercept"]]
        self.residuals = theta[..., slots["residual"]] if "residual" in slots else np.ones_like(self.means)
        self.latent = theta[..., slots["variance"], None] * np.eye(layout.factors)  # Φ
        first, second = layout.factor_pairs
        self.latent[..., first, second] = self.latent[..., second, first] = theta[..., slots["factor_covariance"]]
        self._lambda_phi = self.loading_matrix @ self.latent  # (..., variables, factors)
        self.variances = np.vecdot(self._lambda_phi, self.loading_matrix) + self.residuals

    @property
    def common_covariances(self) -> np.ndarray:
        """ΛΦΛ'."""
        if self._layout.factors == 1:  # NumPy's matmul is slow for an outer product
            return self._lambda_phi * self.loading_matrix.mT
        return self._lambda_phi @ self.loading_matrix.mT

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
        """A gradient m in the means and G in the (symmetric) covariance matrix, as one in the slots.

        That in Λ is 2GΛΦ + mκ', in κ it is Λ'm, in Φ it is Λ'GΛ, and in thresholds 0.
        """
        layout, slots = self._layout, self._layout.slots
        gradient = np.zeros(self._theta.shape)
        through = in_covariances @ self.loading_matrix  # GΛ
        in_latent = self.loading_matrix.mT @ through
        in_lambda = 2 * (through @ self.latent) + in_means[..., None] * self._kappa[..., None, :]
        gradient[..., slots["loading"]] = in_lambda[..., layout.loading_variable, layout.loading_factor]
        gradient[..., slots["mean"]] = (in_means[..., None, :] @ self.loading_matrix)[..., 0, :]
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
        variable, factor, (first, second) = layout.loading_variable, layout.loading_factor, layout.factor_pairs
        # Per loading (..., loadings, factors): a 1 at its factor, and its variable's row of 2GΛ.
        on, through = np.eye(layout.factors)[factor], (2 * in_covariances @ self.loading_matrix)[..., variable, :]
        half = np.zeros((*self._theta.shape, layout.size))
        rows = half[..., slots["loading"], :]
        rows[..., slots["loading"]] = in_covariances[..., variable[:, None], variable] * (on @ self.latent @ on.T)
        rows[..., slots["mean"]] = in_means[..., variable, None] * on
        rows[..., slots["variance"]] = through * on
        rows[..., slots["factor_covariance"]] = (
            through[..., first] * on[:, second] + through[..., second] * on[:, first]
        )
        return half + half.mT

    def derivatives(self) -> np.ndarray:
        """(3, ..., variables, slots): each slot moves the means by the first, and the covariances by ab' + ba'."""
        layout, slots = self._layout, self._layout.slots
        result = np.zeros((3, *self.means.shape, layout.size))
        means, a, b = result
        unit = np.eye(layout.variables)
        loaded = unit[:, layout.loading_variable]
        means[..., slots["loading"]] = loaded * self._kappa[..., None, layout.loading_factor]
        a[..., slots["loading"]], b[..., slots["loading"]] = loaded, self._lambda_phi[..., layout.loading_factor]
        means[..., slots["mean"]] = self.loading_matrix
        a[..., slots["variance"]], b[..., slots["variance"]] = self.loading_matrix, self.loading_matrix / 2
        for side, factors, variables in zip((a, b), layout.factor_pairs, layout.residual_pairs, strict=True):
            side[..., slots["factor_covariance"]] = self.loading_matrix[..., factors]
            side[..., slots["residual_covariance"]] = unit[:, variables]
        if "intercept" in slots:
            means[..., slots["intercept"]] = unit
        if "residual" in slots:
            a[..., slots["residual"]], b[..., slots["residual"]] = unit, unit / 2
        return result
