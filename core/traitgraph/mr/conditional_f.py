"""How strongly instruments predict each exposure, once they have predicted the others.

The statistic is that of Sanderson and Windmeijer (2016) in the form for linked variants that R's
MendelianRandomization uses: regress the variants' joint effects on one exposure on
their joint effects on the others, and compare the residuals with their sampling error.
"""

from collections.abc import Callable

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.linalg import spsolve

from traitgraph.arrays import Floats
from traitgraph.ld.matrix import Ld
from traitgraph.mr.effects import Cells


def conditional_f(x: Cells, ld: Ld, noise_correlation: Floats) -> Floats:
    """For each of m exposures, from the effects of k variants on them as k x m."""
    count, width = x.beta.shape
    joint, spread, residual = _joint_effects(x, ld, noise_correlation)
    precision = _precision(ld)

    def weighted(contrast: Floats) -> Floats:
        """The contrast of the joint effects, times the inverse of its covariance."""
        parts = spread * contrast
        shared = ((parts @ residual)[precision.row] * parts[precision.col]).sum(axis=1)
        covariance = sparse.csc_array((precision.data * shared, precision.coords))
        return np.asarray(spsolve(covariance, joint @ contrast)).reshape(-1)

    def misfit(contrast: Floats) -> float:
        return float(joint @ contrast @ weighted(contrast))

    found = np.empty(width)
    for exposure in range(width):
        others, contrast = np.arange(width) != exposure, np.ones(width)
        contrast[others] = -np.linalg.lstsq(joint[:, others], joint[:, exposure])[0]
        slope = -(weighted(contrast) @ joint) * others
        step = slope * 1e-3 * np.linalg.norm(joint @ contrast) / np.linalg.norm(joint @ slope)
        found[exposure] = _first_minimum(misfit, contrast, step)
    return np.asarray(found / (count - width + 1))


def _joint_effects(x: Cells, ld: Ld, noise: Floats) -> tuple[Floats, Floats, Floats]:
    """Joint effects, the scale of each one's error, and the exposures' residual covariance."""
    sizes = np.median(x.effective_n, axis=0)
    if np.all(sizes > len(x.beta)):
        scale = np.sqrt(sizes * x.se**2 + x.beta**2)
        joint = ld.solve((x.beta / scale).T).T
        residual = noise - (x.beta / scale).T @ joint
        if np.linalg.eigvalsh(residual)[0] > 0:
            return joint * scale, scale / np.sqrt(sizes - len(x.beta) + 1), residual
    # The limit of the above in large samples.
    return ld.solve(x.z.T).T * x.se, x.se, noise


def _precision(ld: Ld) -> sparse.coo_array:
    diagonal = np.arange(len(ld.variants))
    for members, _ in ld.blocks:
        diagonal[members] = -1
    rows = columns = diagonal[diagonal >= 0]
    values = np.ones(len(rows))
    for members, correlation in ld.blocks:
        rows = np.append(rows, members.repeat(len(members)))
        columns = np.append(columns, np.tile(members, len(members)))
        values = np.append(values, np.linalg.inv(correlation))
    return sparse.coo_array((values, (rows, columns)))


def _first_minimum(function: Callable[[Floats], float], start: Floats, step: Floats) -> float:
    """The first minimum along the line of steepest descent with the weights held fixed.

    That is about where R's MendelianRandomization stops. The minimum over all coefficients would
    not do: it is the same for every exposure, and so cannot say which of them is weak.
    """
    lowest, reach = function(start), 1.0
    if not np.isfinite(step).all():
        return lowest
    while reach < 1e6 and (value := function(start + reach * step)) < lowest:
        lowest, reach = value, 2 * reach
    if reach == 1:
        return lowest
    found = optimize.minimize_scalar(lambda t: function(start + t * step), bounds=(0, reach))
    return min(lowest, float(found.fun))
