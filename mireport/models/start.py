"""Starting values: a rough solution with all item parameters equal, from the correlations alone.

No group is treated differently until the last step, so the start is the same, up to the latent scale, whichever
group is the reference.
"""

from dataclasses import dataclass, replace

import numpy as np

from mireport.models.parameters import SECOND_ORDER_KIND, Layout, marked
from mireport.sample.responses import Scale

_SIDE_LOADING = 0.35  # standardised
_SWEEPS = 12
_MOST_EXPLAINED = 0.85  # of an item's variance, or a first-order factor's


@dataclass(frozen=True)
class Start:
    loadings: np.ndarray  # in the order of `Scale.loadings`, so the first are one per item
    locations: np.ndarray  # thresholds or intercepts
    location_item: np.ndarray
    residuals: np.ndarray  # (items,)
    means: np.ndarray  # (groups, latents), in all; 0 for a second-order factor
    variances: np.ndarray
    correlations: np.ndarray  # (blocks, factors of all waves, the same)

    def vector(self, layout: Layout) -> np.ndarray:
        start, paths = self._second_order(layout) if layout.scale.second_order else (self, np.empty(0))
        theta = np.zeros((layout.blocks, layout.size))
        values = {layout.location: start.locations, "loading": start.loadings, "residual": start.residuals}
        values |= {"mean": start.means, "variance": start.variances, SECOND_ORDER_KIND: paths}
        for kind, value in values.items():
            if kind in layout.slots:
                theta.reshape(-1)[layout.positions[:, layout.columns(kind)]] = value
        spread, (first, second) = np.sqrt(theta[:, layout.slots["variance"]]), layout.factor_pairs
        covariances = start.correlations[:, first, second] * spread[:, first] * spread[:, second]
        theta[:, layout.slots["factor_covariance"]] = covariances
        return theta

    def _second_order(self, layout: Layout) -> tuple["Start", np.ndarray]:
        """With the lower factors in units of their disturbances and without intercepts; and their own loadings."""
        scale, size = layout.scale, len(layout.scale.latents)
        by_wave = self.correlations.reshape(-1, layout.waves, size, layout.waves, size)
        pooled = np.einsum("bwiwj->ij", by_wave) / layout.groups
        means, variances, weights, paths = self.means.copy(), self.variances.copy(), np.eye(size), np.zeros(size)
        for higher in range(len(scale.factors), len(scale.traits)):
            lower, most = list(scale.lower(higher)), np.sqrt(_MOST_EXPLAINED)
            among = pooled[np.ix_(lower, lower)]
            signs = _first_component(among, scale.factor_signs[lower])
            paths[lower] = np.clip(_principal_axis(among, signs), -most, most)
            weights[higher], weights[lower] = 0, 0
            weights[higher, lower] = paths[lower] / np.square(paths[lower]).sum()
            means[:, higher], means[:, lower] = means @ weights[higher], 0
            variances[:, higher] = variances[:, lower].mean(axis=1)
        unit, of_waves = np.sqrt(1 - paths**2), np.kron(np.eye(layout.waves), weights)
        start = replace(
            self,
            loadings=self.loadings * unit[[factor for _, factor in scale.loadings]],
            means=means,
            variances=variances,
            correlations=_definite(0.8 * of_waves @ self.correlations @ of_waves.T, layout),
        )
        return start, (paths / unit)[[lower for lower, _ in scale.paths]]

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

    The items that are reported under a factor give it its means and variances.
    """
    scale, ordinal = layout.scale, layout.location == "threshold"
    items, factor_of = len(scale.items), np.array(scale.factor_of)
    shares = sizes / sizes.sum()
    by_wave = covariances.reshape(layout.blocks, layout.waves, items, layout.waves, items)
    together = layout.asked[:, :, None] & layout.asked[:, None, :]  # (groups, items, items)
    pooled = np.tensordot(shares, np.einsum("bwiwj->bwij", by_wave).reshape(-1, items, items) * together, 1)
    if layout.unasked:
        pooled = pooled / np.maximum(np.tensordot(shares, together, 1), 1e-9) + np.diag(~layout.asked.any(axis=0))
    sd = np.sqrt(np.diagonal(pooled))
    membership = np.eye(len(scale.latents))[factor_of]  # (items, factors)
    bare = ~membership.any(axis=0)  # side and second-order factors: variance 1, and all else 0
    standard = np.zeros(items)
    for factor in set(scale.factor_of):
        members = np.flatnonzero(factor_of == factor)
        standard[members] = _principal_axis((pooled / np.outer(sd, sd))[np.ix_(members, members)], scale.signs[members])

    # Each block's latent covariances, by least squares on the covariances between different items.
    pattern = np.kron(np.eye(layout.waves), standard[:, None] * membership)  # (variables, factors of all waves)
    other_item = 1 - np.tile(np.eye(items), (layout.waves, layout.waves))
    if layout.unasked:
        other_item = other_item * together
    standardised = covariances / np.outer(np.tile(sd, layout.waves), np.tile(sd, layout.waves))
    squares = pattern.T**2 @ other_item @ pattern**2
    latent = pattern.T @ (standardised * other_item) @ pattern / (squares + (squares == 0))
    strength = np.clip(np.einsum("bii->bi", latent), 0.2, 5)
    correlations = _definite(latent / np.sqrt(strength[:, :, None] * strength[:, None, :]), layout)
    variances = strength.reshape(layout.groups, -1)
    explained, cross = standard**2, np.empty(0)
    if scale.cross_loadings:
        matrix, within = _patterned(pooled / np.outer(sd, sd), standard[:, None] * membership, scale)
        standard, cross = matrix[np.arange(items), factor_of], matrix[*np.transpose(scale.cross_loadings)]
        explained, variances = np.vecdot(matrix @ within, matrix), np.ones_like(variances)
        lagged = 1 - np.kron(np.eye(layout.waves), np.ones_like(within))
        correlations = _definite(correlations * lagged + np.kron(np.eye(layout.waves), within), layout)

    location_item = layout.location_variable[: len(layout.location_variable) // layout.waves]
    locations = locations.reshape(layout.groups, -1)
    if ordinal:
        unit, residuals = 1 / np.sqrt(1 - explained), np.ones(items)
        communality = standard**4 @ membership / (standard**2 @ membership + bare)
        variances = variances * (1 - communality) / np.maximum(1 - variances * communality, 0.05)
        locations = locations * np.sqrt(1 + explained * unit**2 * variances[:, factor_of])[:, location_item]
    else:
        unit, residuals = sd, (1 - explained) * sd**2
    loadings = standard * unit
    if layout.unasked:  # an unasked item lies as it does elsewhere
        asked = layout.asked[:, location_item]
        elsewhere = shares @ np.where(asked, locations, 0) / np.maximum(shares @ asked, 1e-9)
        locations = np.where(asked, locations, elsewhere)
    effect = (loadings[:, None] * membership)[location_item] * layout.location_sign  # of the means on the locations
    weighted = effect / residuals[location_item, None]
    common = shares @ locations
    means = (locations - common) @ weighted / ((effect * weighted).sum(0) + bare)

    spread = np.sqrt(variances[0])
    return Start(
        loadings=np.append(loadings * spread[factor_of], cross * unit[[item for item, _ in scale.cross_loadings]]),
        locations=common + effect @ means[0],
        location_item=location_item,
        residuals=residuals,
        means=(means - means[0]) / spread,
        variances=variances / variances[0],
        correlations=correlations,
    )


def _patterned(correlations: np.ndarray, loadings: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Standardised loadings (items, latents) and the factors' correlations, by alternating least squares."""
    pattern, unit = np.zeros(loadings.shape, bool), np.eye(loadings.shape[1])
    pattern[*np.transpose(scale.loadings)] = True
    between, both = correlations - np.eye(len(correlations)), pattern[:, :, None] & pattern[:, None, :]

    def factor_correlations(loadings: np.ndarray, latent: np.ndarray) -> np.ndarray:
        inverse = np.linalg.solve(loadings.T @ loadings + 0.01 * unit, loadings.T)
        reduced = between + np.diag(np.vecdot(loadings @ latent, loadings))
        return _shrunk((inverse @ reduced @ inverse.T * scale.may_correlate)[None])[0]

    latent = factor_correlations(loadings, unit)
    left = correlations - loadings @ latent @ loadings.T
    for side in {factor for _, factor in scale.cross_loadings} - set(scale.factor_of):
        items = np.flatnonzero(pattern[:, side])
        loadings[items, side] = _SIDE_LOADING * _first_component(left[np.ix_(items, items)], scale.signs[items])
    for _ in range(_SWEEPS):
        others = loadings @ latent  # each item is regressed on these rows, without its own
        gram = (others.T @ others - others[:, :, None] * others[:, None, :]) * both + 0.01 * unit
        loadings = (loadings + np.linalg.solve(gram, (between @ others * pattern)[..., None])[..., 0]) / 2
        latent = factor_correlations(loadings, latent)
        loadings /= np.sqrt(np.maximum(np.vecdot(loadings @ latent, loadings) / _MOST_EXPLAINED, 1))[:, None]
    return np.copysign(np.maximum(np.abs(loadings), 0.05), loadings) * pattern, latent


def _first_component(covariances: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The signs of its weights, apart from the diagonal, pointing as far as possible the way that `signs` say."""
    weights = np.linalg.eigh(covariances - np.diag(np.diag(covariances)))[1][:, -1]
    return np.copysign(1, weights * np.copysign(1, weights @ signs))


def _principal_axis(correlations: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Standardised loadings by least squares on the correlations, pointing the way that `signs` say."""
    between = correlations - np.eye(len(signs))
    loadings = 0.6 * signs
    for _ in range(8):
        fitted = between @ loadings / (loadings @ loadings - loadings**2 + 1e-3)
        loadings = np.clip((loadings + fitted) / 2, -0.95, 0.95)
    return np.copysign(np.maximum(np.abs(loadings), 0.05), loadings)


def _definite(correlations: np.ndarray, layout: Layout) -> np.ndarray:
    """Without those of orthogonal factors."""
    return _shrunk(correlations * np.tile(layout.scale.may_correlate, (layout.waves, layout.waves)))


def _shrunk(correlations: np.ndarray) -> np.ndarray:
    """With a unit diagonal, and positive definite."""
    unit = np.eye(correlations.shape[1])
    between = correlations * (1 - unit)
    lowest = np.linalg.eigvalsh(between)[:, :1, None]
    return unit + between * (0.97 / np.maximum(-lowest, 0.97))
