"""Alignment of one factor's configural estimates across groups (Asparouhov & Muthén, 2014).

A group whose factor has mean a and standard deviation s has the aligned loadings λ / s and locations ν − a λ / s.
All choices of a and s fit the data equally well. Alignment takes the one that minimises

    Σ over pairs of groups g, h of √(n_g n_h) Σ over aligned parameters of (d² + ε)^(1/4),

where d is the pair's difference in the item's unit. The loss favours a few large differences over many small ones. An
item's thresholds share the weight of one intercept. ε is 1 / n of the median group, the sampling variance of an
estimate in those units, kept between 0.001 (sirt's default) and 0.01 (the paper's): a larger ε lets non-invariant
cells bias the means of large groups, and a smaller one makes the standard errors of small groups erratic.

While minimising, the standard deviations multiply to 1 and the most central group has mean 0, as in the paper's
fixed alignment. Holding the reference group there instead would let the loss shrink every other group's loadings,
and draw their means toward the reference's. The solution is put on the reference group's scale afterwards.

This is `sirt::invariance.alignment` with `meth = 3`, `align.pow = c(0.5, 0.5)`, `eps` = ε and `wgt` = √n, given
the estimates in the items' units and the central group first, with a wider search for the lowest minimum.
"""
