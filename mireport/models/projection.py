"""V_free − V_null at the freer model's estimates, where the null model's Jacobian is projected onto the freer model's.

That is lavaan's form of Satorra's (2000) difference test. With J the Jacobians, `within` is J_free'J_free and `across`
J_free'J_null. The difference is built in the smaller of two spaces, that of the constraints or that of the shared
parameters, so that its cost is never more than linear in the groups.
"""

import numpy as np
from scipy.linalg.lapack import dpstrf

from mireport.models.fitting import Solution
from mireport.models.inverse import BlocksAndLowRank, Inverse, inner, invert_definite
from mireport.models.parameters import Model, unit_columns


def projected_change(null: Model, free: Solution, within: np.ndarray, across: np.ndarray) -> BlocksAndLowRank:
    few = free.model.n_parameters - null.n_parameters <= null.ties.shape[1] + 2 * free.model.ties.shape[1]
    return (from_constraints if few else from_shared_parameters)(null, free, within, across)


def from_constraints(null: Model, free: Solution, within: np.ndarray, across: np.ndarray) -> BlocksAndLowRank:
    """VA'(AVA')⁻¹AV. The moves of the freer model that are orthogonal to all of the null model's set A."""
    units, df = unit_columns(free.theta.shape, free.model.freed_from(null)), free.model.n_parameters - null.n_parameters
    constraints = within @ (units - Inverse(null, across.mT, symmetric=False) @ (across.mT @ units))
    away = free.inverse @ constraints
    gram = inner(constraints, away)
    if len(gram) > df:  # where the null model frees a latent scale, some of the moves are redundant
        kept = dpstrf(gram.T, lower=True)[1][:df] - 1
        gram, away = gram.take(kept, 0).take(kept, 1), away.take(kept, -1)
    return BlocksAndLowRank(None, away, invert_definite(gram))


def from_shared_parameters(null: Model, free: Solution, within: np.ndarray, across: np.ndarray) -> BlocksAndLowRank:
    """The projected null model moves by Aa + Pu + Dd, with u = Ca.

    A block's own parameters a move it by A, and through C the freer model's shared parameters u. D belongs to the null
    model's shared ones. With a eliminated, the tie is kept by Lagrange multipliers.
    """
    hessian, projection, own = free.sandwich.hessian, Inverse(free.model, within), null.untied[:, null.untied_slots]
    pulls = across.take(null.untied_slots, 2) * own[:, None]
    moves, coupling = projection.within_blocks(pulls), projection.onto_shared(pulls).mT @ projection.shared  # A, C'
    dense = np.concatenate([projection.basis, projection @ null.sum_ties(across, 2)], axis=2)  # P and D
    pushes = hessian @ moves
    local = invert_definite(moves.mT @ pushes + np.eye(own.shape[1]) * ~own[:, None])
    absorbed, yielding = local @ (pushes.mT @ dense), local @ coupling
    dense -= moves @ absorbed
    tie = np.eye(len(projection.shared), dense.shape[2]) + inner(coupling, absorbed)
    system = np.block([[inner(dense, hessian @ dense), tie.T], [tie, -inner(coupling, yielding)]])
    basis = np.concatenate([dense, moves @ yielding], axis=2)
    return free.inverse.less(moves @ local @ moves.mT, basis, np.linalg.inv(system))
