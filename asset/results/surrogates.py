"""Results of release 0.1, whose p-values count surrogates."""

from dataclasses import dataclass

import numpy as np

from asset.core.columns import no_floats
from asset.significance.null import Null


@dataclass(frozen=True, eq=False)
class SurrogateNull(Null):
    """``families``, ``sse_scores`` and ``motif_scores`` have an entry for each surrogate."""

    #: Of each surrogate's best motif.
    motif_scores: np.ndarray = no_floats()
