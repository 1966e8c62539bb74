"""Whether groups of time differ in how often a motif occurs."""

import numpy as np

#: Each group is cut into so many blocks, whose counts show how far occurrences come in bouts.
N_BLOCKS = 10


def rates_pvalue(counts: np.ndarray, exposures: np.ndarray) -> float:
    """From counts and exposures by group and block. NaN without two groups.

    It is the analysis of deviance of Poisson counts, with Williams's correction for small ones. If
    blocks vary more than such counts do, the deviance counts so much less.
    """
    from scipy.special import chdtrc, fdtrc, xlogy

    groups = [(n[e > 0], e[e > 0]) for n, e in zip(counts, exposures, strict=True) if e.any()]
    if len(groups) < 2:
        return np.nan
    totals, shares = np.array([[n.sum(), e.sum()] for n, e in groups]).T
    if not totals.any():
        return 1.0
    shares, degrees = shares / shares.sum(), len(groups) - 1
    deviance = max(2 * xlogy(totals, totals / (totals.sum() * shares)).sum(), 0)
    deviance /= 1 + ((1 / shares).sum() - 1) / (6 * totals.sum() * degrees)
    fits = [(n, e * n.sum() / e.sum()) for n, e in groups if n.any()]
    scatter = sum(((n - mean) ** 2 / mean).sum() for n, mean in fits)
    pvalue, left = chdtrc(degrees, deviance), sum(len(n) - 1 for n, _ in fits)
    if scatter > 0 and left:
        pvalue = max(pvalue, fdtrc(degrees, left, deviance / degrees / (scatter / left)))
    return float(pvalue)
