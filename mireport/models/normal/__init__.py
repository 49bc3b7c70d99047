"""The normal likelihood of means and covariances, with full information where answers are missing.

Everything is computed from the precision matrix K = Σ⁻¹. For a person who lacks the items m, the inverse of the
covariances of the others is P = K - K[:, m] K[m, m]⁻¹ K[m, :], so only small matrices are ever inverted.
In any `derivatives`, the first slots are the variables' own means, which move no covariance.
"""
