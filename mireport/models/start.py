"""Starting values: a rough solution with all item parameters equal, from the correlations alone.

No group is treated differently until the last step, so the start is the same, up to the latent scale, whichever
group is the reference.
"""

from dataclasses import dataclass, replace

import numpy as np

from mireport.models.parameters import Layout, marked

_BARE_LOADING = 0.4  # in residual SDs


@dataclass(frozen=True)
class Start:
    loadings: np.ndarray  # in the order of `Scale.loadings`, so the first are one per item
    locations: np.ndarray  # thresholds or intercepts
    location_item: np.ndarray
    residuals: np.ndarray  # (items,)
    means: np.ndarray  # (groups, factors)
    variances: np.ndarray
    correlations: np.ndarray  # (blocks, factors of all waves, the same)

    def vector(self, layout: Layout) -> np.ndarray:
        theta = np.zeros((layout.blocks, layout.size))
        values = {layout.location: self.locations, "loading": self.loadings, "residual": self.residuals}
        for kind, value in (values | {"mean": self.means, "variance": self.variances}).items():
            if kind in layout.slots:
                theta.reshape(-1)[layout.positions[:, layout.columns(kind)]] = value
        spread, (first, second) = np.sqrt(theta[:, layout.slots["variance"]]), layout.factor_pairs
        covariances = self.correlations[:, first, second] * spread[:, first] * spread[:, second]
        theta[:, layout.slots["factor_covariance"]] = covariances
        return theta

    def of_factor(self, factor: int, members: tuple[int, ...]) -> "Start":
        kept = marked(members, len(self.residuals))[self.location_item]
        return Start(
            self.loadings[list(members)],
            self.locations[kept],
            np.searchsorted(members, self.location_item[kept]),
            self.residuals[list(members)],
            self.means[:, [factor]],
            self.variances[:, [factor]],
            self.correlations[:, :1, :1],
        )

    def stretched(self, factor: float) -> "Start":
        return replace(self, loadings=factor * self.loadings, locations=factor * self.locations)

    def pooled(self, sizes: np.ndarray) -> "Start":
        """For one graded model of everyone."""
        mean = np.average(self.means[:, 0], weights=sizes)
        variance = np.average(self.variances[:, 0] + (self.means[:, 0] - mean) ** 2, weights=sizes)
        return replace(
            self,
            loadings=self.loadings * np.sqrt(variance),
            locations=self.locations - mean * self.loadings[self.location_item],
            means=np.zeros((1, 1)),
            variances=np.ones((1, 1)),
            correlations=np.ones((1, 1, 1)),
        )


def rough_start(layout: Layout, covariances: np.ndarray, locations: np.ndarray, sizes: np.ndarray) -> Start:
    """From each block's polychorics and thresholds, or covariances and means.

    The items that are reported under a factor give it its loadings, means and variances.
    """
    scale, ordinal = layout.scale, layout.location == "threshold"
    items, factor_of = len(scale.items), np.array(scale.factor_of)
    shares = sizes / sizes.sum()
    by_wave = covariances.reshape(layout.blocks, layout.waves, items, layout.waves, items)
    pooled = np.tensordot(shares, np.einsum("bwiwj->bwij", by_wave).reshape(-1, items, items), 1)
    sd = np.sqrt(np.diagonal(pooled))
    membership = np.eye(len(scale.factors))[factor_of]  # (items, factors)
    bare = ~membership.any(axis=0)  # factors that only cross-loadings measure: variance 1, and all else 0
    standard = np.zeros(items)
    for factor in set(scale.factor_of):
        members = np.flatnonzero(factor_of == factor)
        standard[members] = _principal_axis((pooled / np.outer(sd, sd))[np.ix_(members, members)], scale.signs[members])

    # Each block's latent covariances, by least squares on the covariances between different items.
    pattern = np.kron(np.eye(layout.waves), standard[:, None] * membership)  # (variables, factors of all waves)
    other_item = 1 - np.tile(np.eye(items), (layout.waves, layout.waves))
    standardised = covariances / np.outer(np.tile(sd, layout.waves), np.tile(sd, layout.waves))
    squares = pattern.T**2 @ other_item @ pattern**2
    latent = pattern.T @ (standardised * other_item) @ pattern / (squares + (squares == 0))
    strength = np.clip(np.einsum("bii->bi", latent), 0.2, 5)
    correlations = _definite(latent / np.sqrt(strength[:, :, None] * strength[:, None, :]))
    variances = strength.reshape(layout.groups, -1)

    location_item = layout.location_variable[: len(layout.location_variable) // layout.waves]
    locations = locations.reshape(layout.groups, -1)
    if ordinal:
        loadings, residuals = standard / np.sqrt(1 - standard**2), np.ones(items)
        communality = standard**4 @ membership / (standard**2 @ membership + bare)
        variances = variances * (1 - communality) / np.maximum(1 - variances * communality, 0.05)
        locations = locations * np.sqrt(1 + loadings**2 * variances[:, factor_of])[:, location_item]
    else:
        loadings, residuals = standard * sd, (1 - standard**2) * sd**2
    effect = (loadings[:, None] * membership)[location_item] * layout.location_sign  # of the means on the locations
    weighted = effect / residuals[location_item, None]
    common = shares @ locations
    means = (locations - common) @ weighted / ((effect * weighted).sum(0) + bare)

    # A cross-loading starts at 0, unless that would leave its factor with no loading and so without a gradient.
    unique = _BARE_LOADING * scale.signs * np.sqrt(residuals)
    cross = [unique[item] * bare[factor] for item, factor in scale.cross_loadings]
    spread = np.sqrt(variances[0])
    return Start(
        loadings=np.append(loadings * spread[factor_of], cross),
        locations=common + effect @ means[0],
        location_item=location_item,
        residuals=residuals,
        means=(means - means[0]) / spread,
        variances=variances / variances[0],
        correlations=correlations,
    )


def _principal_axis(correlations: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Standardised loadings by least squares on the correlations, pointing the way that `signs` say."""
    between = correlations - np.eye(len(signs))
    loadings = 0.6 * signs
    for _ in range(8):
        fitted = between @ loadings / (loadings @ loadings - loadings**2 + 1e-3)
        loadings = np.clip((loadings + fitted) / 2, -0.95, 0.95)
    return np.copysign(np.maximum(np.abs(loadings), 0.05), loadings)


def _definite(correlations: np.ndarray) -> np.ndarray:
    unit = np.eye(correlations.shape[1])
    between = correlations * (1 - unit)
    lowest = np.linalg.eigvalsh(between)[:, :1, None]
    return unit + between * (0.97 / np.maximum(-lowest, 0.97))
