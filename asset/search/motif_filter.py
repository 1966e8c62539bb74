"""Which fitted motifs are sequences, and what became of everything that was significant."""

from collections.abc import Sequence

import numpy as np

from asset.core.threads import thread_map
from asset.learning.candidates import Candidate
from asset.learning.groups import Group, Groups
from asset.learning.refit import Fitted
from asset.learning.selection import BECAME, shares_held
from asset.model.activity import Activity
from asset.model.motif import Motif
from asset.significance.steps import step_pvalue

#: As ``Null.fates``, ``Null.motifs`` and ``Null.groups``.
Fate = tuple[str, int, int]


class MotifFilter:
    """Each fit comes from a significant candidate. It is a motif if it has three steps too."""

    def __init__(
        self,
        activity: Activity,
        fits: Sequence[Fitted],
        alpha: float,
        durations: tuple[float, float],
        loosest: float,
    ) -> None:
        self._activity, self._fits = activity, fits
        self._order_pvalues = np.ones(len(fits))
        self._step_pvalues = np.minimum([len(fits) * step_pvalue(each.motif) for each in fits], 1)
        self.motifs, self.groups, self._fates = list[Motif](), Groups(), list[Fate]()
        for (motif, _), pvalue in zip(fits, self._step_pvalues, strict=True):
            fields, members = motif.fields, motif.fields.timed.main()
            if pvalue > alpha:
                lag = Group("lag", len(motif.paths), members.neurons, members.centres)
                self._fates.append(("group", -1, self.groups.add(lag)))
            elif durations[0] <= fields.length <= durations[1] and fields.prior.width <= loosest:
                self._fates.append(("motif", len(self.motifs), -1))
                self.motifs.append(motif)
            else:
                self._fates.append(("outside durations", -1, -1))

    def _shares(self, candidate: Candidate) -> np.ndarray:
        return shares_held(candidate, [each.motif for each in self._fits], self._activity)

    def credit(self, candidate: Candidate, pvalue: float) -> Fate:
        """Give a significant candidate's p-value to the motifs that are refits of it."""
        shares = self._shares(candidate)
        is_refit = np.array([each.draft.candidate is candidate for each in self._fits], bool)
        if len(shares) and not is_refit.any() and shares.sum() >= BECAME:
            is_refit[shares.argmax()] = True
        if not is_refit.any():
            return "group", -1, self._list("unconfirmed", candidate)
        self._order_pvalues[is_refit] = np.minimum(self._order_pvalues[is_refit], pvalue)
        return self._fates[int(np.argmax(shares + 2 * is_refit))]

    def list_assemblies(self, candidates: Sequence[Candidate], at_once: int) -> None:
        """But not those that are a motif, seen too coarsely to show its order."""
        held = thread_map(self._shares, candidates, at_once)
        for candidate, shares in zip(candidates, held, strict=True):
            if shares.sum() < BECAME:
                self._list("assembly", candidate)

    def _list(self, kind: str, candidate: Candidate) -> int:
        return self.groups.add(
            Group(kind, len(candidate.middles), candidate.neurons, candidate.delays)
        )

    def pvalues(self) -> tuple[np.ndarray, np.ndarray]:
        """Of each motif: that an order repeats, and that it has three steps."""
        is_motif = np.array([fate[1] >= 0 for fate in self._fates], bool)
        return self._order_pvalues[is_motif], self._step_pvalues[is_motif]
