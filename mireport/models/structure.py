"""The factor model's implied means ν + LAκ and covariances LAΨA'L' + Θ, and their derivatives.

L holds the items' loadings, and A = I + B the second-order ones. Λ = LA is L itself without second-order factors.
"""

from functools import cached_property

import numpy as np

from mireport.models.parameters import SECOND_ORDER_KIND, Layout


class Structure:
    """At full vectors (..., slots). Without such slots, intercepts are 0 and residual variances 1."""

    def __init__(self, layout: Layout, theta: np.ndarray) -> None:
        self._layout, self._theta = layout, theta
        slots, stack = layout.slots, theta.shape[:-1]
        self.loadings = theta[..., slots["loading"]]  # in the order of `layout.loading_variable`
        self.loading_matrix = np.zeros((*stack, layout.variables, layout.factors))  # L
        self.loading_matrix[..., layout.loading_variable, layout.loading_factor] = self.loadings
        self.effects, self._paths = self.loading_matrix, None  # Λ and A
        if SECOND_ORDER_KIND in slots:
            self._paths = np.tile(np.eye(layout.factors), (*stack, 1, 1))
            self._paths[..., layout.path_lower, layout.path_higher] = theta[..., slots[SECOND_ORDER_KIND]]
            self.effects = self.loading_matrix @ self._paths
        self._kappa = theta[..., slots["mean"]]
        self.means = (self.effects @ self._kappa[..., None])[..., 0]  # (..., variables)
        if "intercept" in slots:
            self.means += theta[..., slots["intercept"]]
        self.residuals = theta[..., slots["residual"]] if "residual" in slots else np.ones_like(self.means)
        self.psi = theta[..., slots["variance"], None] * np.eye(layout.factors)
        first, second = layout.factor_pairs
        self.psi[..., first, second] = self.psi[..., second, first] = theta[..., slots["factor_covariance"]]
        self._lambda_psi = self.effects @ self.psi  # (..., variables, factors)
        self.variances = np.vecdot(self._lambda_psi, self.effects) + self.residuals

    @property
    def latent(self) -> np.ndarray:
        """The factors' total covariances AΨA'."""
        return self.psi if self._paths is None else self._paths @ self.psi @ self._paths.mT

    @property
    def latent_means(self) -> np.ndarray:
        """Their total means Aκ."""
        return self._kappa if self._paths is None else (self._paths @ self._kappa[..., None])[..., 0]

    @property
    def common_covariances(self) -> np.ndarray:
        """ΛΨΛ'."""
        if self._layout.factors == 1:  # NumPy's matmul is slow for an outer product
            return self._lambda_psi * self.effects.mT
        return self._lambda_psi @ self.effects.mT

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

        That in Λ is 2GΛΨ + mκ', in κ it is Λ'm, in Ψ it is Λ'GΛ, and in thresholds 0.
        """
        layout, slots = self._layout, self._layout.slots
        gradient = np.zeros(self._theta.shape)
        through = in_covariances @ self.effects  # GΛ
        in_latent = self.effects.mT @ through
        in_lambda = self._in_lambda(in_means, through)
        if self._paths is not None:
            in_paths = self.loading_matrix.mT @ in_lambda
            gradient[..., slots[SECOND_ORDER_KIND]] = in_paths[..., layout.path_lower, layout.path_higher]
            in_lambda = in_lambda @ self._paths.mT
        gradient[..., slots["loading"]] = in_lambda[..., layout.loading_variable, layout.loading_factor]
        gradient[..., slots["mean"]] = (in_means[..., None, :] @ self.effects)[..., 0, :]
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
        (u, v), (first, second), through = self._slopes(), layout.factor_pairs, in_covariances @ self.effects
        along = 2 * u.mT @ through  # (..., slopes, factors)
        rows = np.zeros((*along.shape[:-1], layout.size))
        rows[..., layout.slope_slots] = (u.mT @ in_covariances @ u) * (v @ self.psi @ v.mT)
        rows[..., slots["mean"]] = (u.mT @ in_means[..., None]) * v
        rows[..., slots["variance"]] = along * v
        rows[..., slots["factor_covariance"]] = along[..., first] * v[..., second] + along[..., second] * v[..., first]
        if self._paths is not None:  # Λ is a product of the two kinds of loading
            in_lambda = self._in_lambda(in_means, through)[..., layout.loading_variable[:, None], layout.path_higher]
            chained = layout.loading_factor[:, None] == layout.path_lower
            rows[..., : len(chained), slots[SECOND_ORDER_KIND]] += in_lambda * chained
        half = np.zeros((*self._theta.shape, layout.size))
        half[..., layout.slope_slots, :] = rows
        return half + half.mT

    def derivatives(self) -> np.ndarray:
        """(3, ..., variables, slots): each slot moves the means by the first, and the covariances by ab' + ba'."""
        layout, slots = self._layout, self._layout.slots
        result = np.zeros((3, *self.means.shape, layout.size))
        means, a, b = result
        unit = np.eye(layout.variables)
        u, v = self._slopes()
        means[..., layout.slope_slots] = u * (self._kappa[..., None, :] @ v.mT)
        a[..., layout.slope_slots], b[..., layout.slope_slots] = u, self._lambda_psi @ v.mT
        means[..., slots["mean"]] = self.effects
        a[..., slots["variance"]], b[..., slots["variance"]] = self.effects, self.effects / 2
        for side, factors, variables in zip((a, b), layout.factor_pairs, layout.residual_pairs, strict=True):
            side[..., slots["factor_covariance"]] = self.effects[..., factors]
            side[..., slots["residual_covariance"]] = unit[:, variables]
        if "intercept" in slots:
            means[..., slots["intercept"]] = unit
        if "residual" in slots:
            a[..., slots["residual"]], b[..., slots["residual"]] = unit, unit / 2
        return result

    def _in_lambda(self, in_means: np.ndarray, through: np.ndarray) -> np.ndarray:
        return 2 * (through @ self.psi) + in_means[..., None] * self._kappa[..., None, :]

    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """u (..., variables, slopes) and v (..., slopes, factors): a loading of either order moves Λ by its uv."""
        layout, unit = self._layout, np.eye(self._layout.factors)
        u = np.eye(layout.variables)[:, layout.loading_variable]
        if self._paths is None:
            return u, unit[layout.loading_factor]
        stack = self._paths.shape[:-2]
        columns = np.tile(u, (*stack, 1, 1)), self.loading_matrix[..., layout.path_lower]
        rows = self._paths[..., layout.loading_factor, :], np.tile(unit[layout.path_higher], (*stack, 1, 1))
        return np.concatenate(columns, axis=-1), np.concatenate(rows, axis=-2)
