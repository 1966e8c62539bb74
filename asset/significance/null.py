"""All that the p-values were computed from, as flat arrays."""

from dataclasses import dataclass

import numpy as np

from asset.core.columns import no_floats, no_groups, no_ints, no_texts


@dataclass(frozen=True, eq=False)
class SSEScores:
    """One entry for each cluster; all empty where significance was not tested."""

    scores: np.ndarray = no_floats()
    pvalues: np.ndarray = no_floats()
    #: The index of each SSE's motif.
    motifs: np.ndarray = no_ints()


@dataclass(frozen=True, eq=False)
class Null:
    """What the data were tested against, from which every p-value can be computed again.

    Attributes
    ----------
    tests : numpy.ndarray
        For each template that was tested, significant or not: ``"hidden"`` (against hidden
        reversals), ``"held_out"`` (its direction in held-out blocks) or ``"momentum"`` (either
        way, in held-out blocks). Release 0.2 had ``"direction"`` and ``"halves"``.
    precisions : numpy.ndarray
        Its precision, in seconds.
    shares : numpy.ndarray
        The share of ``alpha`` that it was given.
    pvalues : numpy.ndarray
        Its p-value over that share, but at most 1.
    fates : numpy.ndarray
        What became of it: ``""`` if it was not significant, or else ``"motif"``, ``"group"`` or
        ``"outside durations"``. Release 0.2 kept no reason, so there it may be ``"dropped"``.
    motifs, groups : numpy.ndarray
        The motif and the group that it became, or -1.
    template_indptr, template_neurons, template_delays : numpy.ndarray
        Its members, as indices into ``Result.spikes.ids``, and their delays in seconds. Release
        0.2 kept none.
    lean_indptr, leans : numpy.ndarray
        Test ``k`` flipped the signs of ``leans[lean_indptr[k]:lean_indptr[k + 1]]``.
    order_pvalues, step_pvalues : numpy.ndarray
        For each reported motif: the corrected p-value that some order repeats, and the p-value
        that its peaks come in three steps or more. The larger is the motif's. The second is NaN
        in results from before release 0.3.
    families, sse_scores : numpy.ndarray
        The best decoy SSEs: ``"reversed"`` or ``"shifted"``, and the score of each.
    observed_scores : numpy.ndarray
        The best scores of the data that were set against those, in descending order.
    sse_share : numpy.ndarray
        One value: the share of ``alpha`` that the SSEs were given.
    """

    families: np.ndarray = no_texts()
    sse_scores: np.ndarray = no_floats()
    observed_scores: np.ndarray = no_floats()
    sse_share: np.ndarray = no_floats()

    tests: np.ndarray = no_texts()
    precisions: np.ndarray = no_floats()
    shares: np.ndarray = no_floats()
    pvalues: np.ndarray = no_floats()
    fates: np.ndarray = no_texts()
    motifs: np.ndarray = no_ints()
    groups: np.ndarray = no_ints()

    template_indptr: np.ndarray = no_groups()
    template_neurons: np.ndarray = no_ints()
    template_delays: np.ndarray = no_floats()

    lean_indptr: np.ndarray = no_groups()
    leans: np.ndarray = no_floats()

    order_pvalues: np.ndarray = no_floats()
    step_pvalues: np.ndarray = no_floats()
