"""Alignment against sirt on real data, against its own definition, and by simulation."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtri

from mireport.models.alignment.solution import Alignment, align
from tests.tables.stored import stored


class Estimates(NamedTuple):
    loadings: np.ndarray
    locations: list[np.ndarray]
    sizes: np.ndarray
    covariance: np.ndarray


class Study(NamedTuple):
    estimates: Estimates
    means: np.ndarray
    variances: np.ndarray
    shifted: np.ndarray


def per_item(intercepts: Any) -> list[np.ndarray]:
    return list(np.asarray(intercepts).T[:, :, None])


def one_factor_fit(answers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximum likelihood loadings (by EM) and intercepts, with their covariance from the expected information."""
    n, items = answers.shape
    sample = np.cov(answers.T, bias=True)
    loadings, unique = np.sqrt(np.diag(sample) / 2), np.diag(sample) / 2
    for _ in range(100):
        scoring = loadings / unique / (1 + loadings @ (loadings / unique))
        cross = sample @ scoring
        loadings = cross / (1 - scoring @ loadings + scoring @ cross)
        unique = np.diag(sample) - loadings * cross
    implied = np.outer(loadings, loadings) + np.diag(unique)
    precision = np.linalg.inv(implied)
    weighted = precision @ loadings
    between = precision * weighted
    information = np.block(
        [[precision * (loadings @ weighted) + np.outer(weighted, weighted), between], [between.T, precision**2 / 2]]
    )
    covariance = np.zeros((2 * items, 2 * items))
    covariance[:items, :items] = np.linalg.inv(information)[:items, :items]
    covariance[items:, items:] = implied
    return loadings, answers.mean(axis=0), covariance / n


def simulate(rng: np.random.Generator, groups: int, n: int, items: int, shifted_share: float = 0.0) -> Study:
    """Continuous items with unique variance 1, and a share of the item-by-group cells shifted up by .5."""
    means = np.append(0, rng.normal(0, 0.4, groups - 1))
    variances = np.append(1, rng.uniform(0.7, 1.4, groups - 1))
    loadings = rng.uniform(0.7, 1.4, items)
    shifted = rng.permutation(groups * items).reshape(groups, items) < shifted_share * groups * items
    fits = []
    for mean, variance, shifts in zip(means, variances, 0.5 * shifted, strict=True):
        trait = rng.normal(mean, np.sqrt(variance), n)
        fits.append(one_factor_fit(shifts + np.outer(trait, loadings) + rng.normal(size=(n, items))))
    slopes, intercepts, covariance = (np.array(part) for part in zip(*fits, strict=True))
    return Study(Estimates(slopes, per_item(intercepts), np.full(groups, n), covariance), means, variances, shifted)


def ordinal_study(noise: float = 0.04) -> Study:
    """Estimates as if of items with two to five categories, one of them reversed, in groups of unequal size."""
    rng = np.random.default_rng(1)
    means, variances = np.array([0, 0.5, -0.4, 0.9, 0.2, -0.1]), np.array([1, 1.3, 0.8, 0.9, 1.5, 1.1])
    loadings = np.outer(np.sqrt(variances), [1.2, 0.8, -1.0, 0.6, 1.5]) + noise * rng.normal(size=(6, 5))
    locations = [
        np.linspace(1, -1, count) + slope * means[:, None] + noise * rng.normal(size=(6, count))
        for slope, count in zip([1.2, 0.8, -1.0, 0.6, 1.5], [1, 4, 2, 3, 4], strict=True)
    ]
    sizes = np.array([500, 300, 900, 650, 400, 750])
    roots = rng.normal(size=(6, 19, 60))
    covariance = roots @ roots.transpose(0, 2, 1) / 60 / sizes[:, None, None]
    return Study(Estimates(loadings, locations, sizes, covariance), means, variances, np.zeros((6, 5), dtype=bool))


def columns_of(estimates: Estimates) -> np.ndarray:
    """The item that each row of a covariance matrix belongs to."""
    items = np.arange(len(estimates.locations))
    return np.concatenate([items, np.repeat(items, [values.shape[1] for values in estimates.locations])])


def assert_same_groups(actual: Alignment, expected: Alignment, order: Any = slice(None)) -> None:
    for name in ("means", "mean_se", "variances", "variance_se"):
        assert_allclose(getattr(actual, name), getattr(expected, name)[order], atol=1e-5, err_msg=name)


def assert_agrees_with_sirt(result: Alignment, reference: dict[str, Any]) -> None:
    solution = reference["by_fixed_group"][result.central_group]
    assert_allclose(result.means, solution["means"], atol=5e-4)
    assert_allclose(result.variances, solution["variances"], atol=5e-4)


def align_countries(ess: dict[str, Any], **options: Any) -> Alignment:
    # The estimates are published without sizes or standard errors, which do not enter the loss if they are equal.
    covariance = np.tile(np.eye(8) / 1000, (26, 1, 1))
    return align(
        ess["loadings"], per_item(ess["intercepts"]), np.full(26, 1000), covariance, units=np.ones(4), **options
    )


def test_agrees_with_sirt_on_26_countries() -> None:
    ess = stored("alignment-ess")
    assert_agrees_with_sirt(align_countries(ess, epsilon=0.01), ess)


def shift_loss(shifts: np.ndarray, loadings: Any, intercepts: Any) -> np.ndarray:
    aligned = intercepts - shifts[..., None] * loadings
    return (((aligned[..., None, :, :] - aligned[..., None, :]) ** 2 + 0.001) ** 0.25).sum(axis=(-3, -2, -1))


def shifts_of(means: Any, result: Alignment) -> np.ndarray:
    return (np.array(means) - means[result.central_group]) / np.sqrt(result.variances)


def test_finds_the_better_of_a_country_s_two_minima_where_sirt_stops_at_the_other() -> None:
    ess = stored("alignment-ess")
    result = align_countries(ess, epsilon=0.001)
    sirt = ess["by_fixed_group_sharp"][result.central_group]
    assert_allclose(result.variances, sirt["variances"], atol=5e-4)
    ours, theirs = (
        shift_loss(shifts_of(means, result), ess["loadings"], ess["intercepts"])
        for means in (result.means, sirt["means"])
    )
    assert ours < theirs - 0.5
    moved = np.flatnonzero(np.abs(result.means - sirt["means"]) > 0.1)
    assert np.flatnonzero(result.ambiguous).tolist() == moved.tolist() == [20]


def test_no_point_of_a_fine_grid_beats_the_solution() -> None:
    rng, axis = np.random.default_rng(1), np.linspace(-1.5, 1.5, 121)
    grid = np.stack(np.meshgrid(0, axis, axis), axis=-1).reshape(-1, 3)
    for _ in range(30):
        loadings = np.tile(rng.uniform(0.5, 0.9, 5), (3, 1))
        intercepts = rng.normal(0, 0.03, (3, 5)) + (rng.random((3, 5)) < 0.4) * rng.normal(0.4, 0.1, (3, 1))
        covariance = np.tile(np.eye(10) / 1000, (3, 1, 1))
        result = align(loadings, per_item(intercepts), np.full(3, 1000), covariance)
        assert shift_loss(result.means, loadings, intercepts) <= shift_loss(grid, loadings, intercepts).min()


def test_a_group_with_half_of_its_items_shifted_is_ambiguous() -> None:
    means = np.linspace(0, 1, 9)
    intercepts = np.outer(means, np.ones(4))
    intercepts[7, :2] += 0.5
    result = align(np.ones((9, 4)), per_item(intercepts), np.full(9, 1000), np.tile(np.eye(8) / 1000, (9, 1, 1)))
    assert np.flatnonzero(result.ambiguous).tolist() == [7]


def test_agrees_with_sirt_on_studies_of_unequal_size() -> None:
    studies = stored("alignment-studies")
    result = align(studies["loadings"], per_item(studies["intercepts"]), studies["sizes"], studies["covariance"])
    assert_agrees_with_sirt(result, studies)


def test_recovers_exactly_invariant_groups() -> None:
    study = ordinal_study(noise=0)
    result = align(*study.estimates)
    assert_allclose(result.means, study.means, atol=1e-6)
    assert_allclose(result.variances, study.variances, atol=1e-6)
    assert_allclose(result.loadings.estimate, np.tile(study.estimates.loadings[0], (6, 1)), atol=1e-6)
    assert_allclose(result.intercepts.estimate, np.tile([1, 0, 0, 0, 0], (6, 1)), atol=1e-6)
    assert (result.means[0], result.variances[0], result.mean_se[0], result.variance_se[0]) == (0, 1, 0, 0)
    for cells in (result.loadings, result.intercepts):
        assert_allclose(cells.r2, 1, atol=1e-6)
        assert not cells.non_invariant.any()


def test_finds_the_cells_that_differ() -> None:
    estimates = ordinal_study(noise=0).estimates
    estimates.locations[3][2] += 0.8
    estimates.loadings[5, 1] += 0.7
    result = align(*estimates)
    assert np.argwhere(result.intercepts.non_invariant).tolist() == [[2, 3]]
    assert np.argwhere(result.loadings.non_invariant).tolist() == [[5, 1]]
    assert not result.ambiguous.any()
    assert result.intercepts.deviation[2, 3] == pytest.approx(0.8, abs=0.05)
    assert (result.intercepts.r2.argmin(), result.loadings.r2.argmin()) == (3, 1)


def test_flags_both_of_two_groups_that_disagree() -> None:
    loadings, locations, sizes, covariance = ordinal_study(noise=0).estimates
    locations[3][1] += 0.8
    result = align(loadings[:2], [values[:2] for values in locations], sizes[:2], covariance[:2])
    assert np.argwhere(result.intercepts.non_invariant).tolist() == [[0, 3], [1, 3]]


def test_an_item_counts_once_however_many_thresholds_it_has() -> None:
    estimates = ordinal_study().estimates
    estimates.locations[0][2] += 0.6
    repeated = [np.tile(estimates.locations[0], 4), *estimates.locations[1:]]
    rows = np.r_[0:5, 5, 5, 5, 5:19]
    result = align(estimates.loadings, repeated, estimates.sizes, estimates.covariance[:, rows][:, :, rows])
    assert_same_groups(result, align(*estimates))


def test_standard_errors_match_numerical_derivatives() -> None:
    estimates = ordinal_study().estimates
    estimates.locations[3][2] += 0.8
    estimates.loadings[5, 1] += 0.7
    flat = np.hstack([estimates.loadings, *estimates.locations])
    ends = np.cumsum([5, 1, 4, 2, 3])

    def solve(values: np.ndarray) -> Alignment:
        loadings, *locations = np.split(values, ends, axis=1)
        return align(loadings, locations, estimates.sizes, estimates.covariance, units=np.ones(5))

    def outputs(values: np.ndarray) -> np.ndarray:
        result = solve(values)
        deviations = [result.loadings.deviation[1, 2], result.intercepts.deviation[3, 1]]
        return np.concatenate([result.means, result.variances, deviations])

    variance = np.zeros(14)
    for group, covariance in enumerate(estimates.covariance):
        steps = np.zeros((19, *flat.shape))
        steps[:, group] = 1e-3 * np.eye(19)
        jacobian = np.array([outputs(flat + step) - outputs(flat - step) for step in steps]) / 2e-3
        variance += np.diag(jacobian.T @ covariance @ jacobian)

    result = solve(flat)
    cells = [(result.loadings, (1, 2)), (result.intercepts, (3, 1))]
    cell_se = [abs(kind.deviation[cell] / ndtri(kind.p[cell] / 2)) for kind, cell in cells]
    assert_allclose(np.concatenate([result.mean_se, result.variance_se, cell_se]), np.sqrt(variance), rtol=0.002)


def test_order_of_groups_and_items_does_not_matter() -> None:
    estimates = ordinal_study(noise=0.2).estimates
    groups, items = np.array([0, 4, 2, 5, 1, 3]), np.array([3, 0, 4, 2, 1])
    owners = columns_of(estimates)
    rows = np.concatenate([items, *(5 + np.flatnonzero(owners[5:] == item) for item in items)])
    shuffled = align(
        estimates.loadings[groups][:, items],
        [estimates.locations[item][groups] for item in items],
        estimates.sizes[groups],
        estimates.covariance[np.ix_(groups, rows, rows)],
    )
    result = align(*estimates)
    assert_same_groups(shuffled, result, groups)
    assert_allclose(shuffled.loadings.p, result.loadings.p[groups][:, items], atol=1e-4)
    assert_allclose(shuffled.intercepts.p, result.intercepts.p[groups][:, items], atol=1e-4)


def test_another_reference_only_changes_the_scale() -> None:
    loadings, locations, sizes, covariance = ordinal_study(noise=0.2).estimates
    order = np.array([3, 0, 1, 2, 4, 5])
    result = align(loadings, locations, sizes, covariance)
    other = align(loadings[order], [values[order] for values in locations], sizes[order], covariance[order])
    assert_allclose(other.means, (result.means[order] - result.means[3]) / np.sqrt(result.variances[3]), atol=1e-5)
    assert_allclose(other.variances, result.variances[order] / result.variances[3], atol=1e-5)


def test_units_and_origins_of_items_do_not_matter() -> None:
    estimates = ordinal_study(noise=0.2).estimates
    units = np.array([100, 0.01, 1, -7, 1])
    factors = units[columns_of(estimates)]
    rescaled = align(
        estimates.loadings * units,
        [50 + unit * values for unit, values in zip(units, estimates.locations, strict=True)],
        estimates.sizes,
        estimates.covariance * np.outer(factors, factors),
    )
    result = align(*estimates)
    assert_same_groups(rescaled, result)
    assert_allclose((rescaled.intercepts.estimate - 50) / units, result.intercepts.estimate, atol=1e-5)
    assert_array_equal(rescaled.intercepts.non_invariant, result.intercepts.non_invariant)


def test_a_distant_origin_does_not_blur_the_search() -> None:
    loadings, locations, sizes, covariance = ordinal_study(noise=0.2).estimates
    result, far = (align(loadings, [values + origin for values in locations], sizes, covariance) for origin in (0, 1e7))
    assert_same_groups(far, result)
    assert_array_equal(far.ambiguous, result.ambiguous)


def test_a_group_whose_factor_points_the_other_way_is_turned() -> None:
    estimates = ordinal_study().estimates
    result = align(*estimates)
    signs = np.where(np.arange(19) < 5, -1, 1)
    estimates.loadings[3] *= -1
    estimates.covariance[3] *= np.outer(signs, signs)
    assert_same_groups(align(*estimates), result)


def test_means_are_recovered_with_a_fifth_of_the_cells_shifted() -> None:
    rng = np.random.default_rng(1)
    studies = [simulate(rng, groups=20, n=500, items=10, shifted_share=0.2) for _ in range(10)]
    results = [align(*study.estimates) for study in studies]
    correlations = [np.corrcoef(r.means, s.means)[0, 1] for r, s in zip(results, studies, strict=True)]
    assert np.mean(correlations) >= 0.98
    flagged = np.array([result.intercepts.non_invariant for result in results])
    shifted = np.array([study.shifted for study in studies])
    assert flagged[shifted].mean() > 0.9
    assert flagged[~shifted].mean() < 0.01


def test_sparse_and_dense_pairs_give_one_solution(monkeypatch: pytest.MonkeyPatch) -> None:
    estimates = simulate(np.random.default_rng(3), groups=45, n=200, items=5, shifted_share=0.2).estimates
    sparse = align(*estimates)
    monkeypatch.setattr("mireport.models.alignment.loss._DENSE_GROUPS", 45)
    dense = align(*estimates)
    assert_allclose([sparse.means, sparse.mean_se], [dense.means, dense.mean_se], atol=1e-6)


def test_intervals_cover_and_cells_keep_their_error_rate_under_invariance() -> None:
    rng = np.random.default_rng(1)
    covered, p_values = [], []
    for _ in range(100):
        study = simulate(rng, groups=8, n=500, items=6)
        result = align(*study.estimates)
        errors = [(result.means - study.means)[1:], (result.variances - study.variances)[1:]]
        covered.append(np.abs(errors) < 1.96 * np.array([result.mean_se[1:], result.variance_se[1:]]))
        p_values.append([result.loadings.p, result.intercepts.p])
    assert_allclose(np.mean(covered, axis=(0, 2)), 0.95, atol=0.03)
    assert np.mean(np.less(p_values, 0.001)) < 0.003


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loadings": np.ones((1, 5))}, "at least two groups"),
        ({"loadings": np.vstack([np.ones((5, 5)), np.zeros(5)])}, "group 5"),
        ({"loadings": np.vstack([np.ones((2, 5)), np.full((4, 5), np.nan)])}, "group 2"),
        ({"locations": [np.ones((6, 1))]}, "an array for each item"),
        ({"sizes": np.zeros(6)}, "sizes"),
        ({"covariance": np.ones((6, 10, 10))}, "shape"),
        ({"covariance": np.zeros((6, 19, 19))}, "group 0"),
        ({"units": np.zeros(5)}, "units"),
    ],
)
def test_refuses_estimates_that_cannot_be_aligned(change: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        align(**{**ordinal_study().estimates._asdict(), **change})
