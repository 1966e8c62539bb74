"""The search for frequent sequences: which time scales are searched when, and on which spikes."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from asset.core.spike_times import SpikeTimes
from asset.core.threads import thread_count
from asset.learning.scales import MIDDLE, Scale
from asset.learning.selection import BECAME, Selection, shares_held
from asset.model.description import own_spikes
from asset.model.motif import OTHER_SCALE
from asset.search.scales import FOLDS, ScaleSearch, TemplateTest, can_hide, can_hold_out
from asset.search.searcher import Searcher
from asset.search.task_bytes import fit_bytes
from asset.significance.shares import share_out

#: A motif with this p-value needs no further evidence, so later searches leave out its spikes.
_SURE = 1e-8
#: More fits at once would mostly be of one and the same motif, or wait for the GIL.
_MOST_FITS = 3


@dataclass(eq=False)
class FrequentSearch:
    """Tests templates, and adds those that pass to ``selection``.

    One scale of each precision goes first. It finds most of what there is, which the other scales
    then need not learn again. Where it is sure of nothing, they search the data as recorded.
    """

    searcher: Searcher
    selection: Selection
    scales: Sequence[Scale]
    alpha: float
    seed: int

    def __post_init__(self) -> None:
        self._spikes = self.selection.activity.spikes
        edges = self._spikes.trial_edges
        self.scales = [each for each in self.scales if can_hide(each, edges)]
        n_held_out = FOLDS * sum(can_hold_out(each, edges) for each in self.scales)
        self.shares = share_out(len(self.scales), n_held_out)
        room = self.searcher.room_for(fit_bytes(len(self._spikes.times)))
        self.fits_at_once = min(room, thread_count(), _MOST_FITS)

    def run(self) -> list[TemplateTest]:
        """All that was learnt."""
        searches = [
            ScaleSearch(self._spikes, scale, None, self.shares.hidden, (self.seed, number))
            for number, scale in enumerate(self.scales if len(self._spikes.times) else [])
        ]
        first = [each for each in searches if each.scale.width == MIDDLE[0]]
        outcomes, sure = self.searcher.search_scales(first), min(_SURE, self.alpha)
        early = [each for learnt in outcomes for each in learnt]
        self._fit([each for each in early if each.pvalue <= sure])

        # A test that is left out reports nothing, so it may be left out for any reason.
        searches = [each for each in searches if each not in first] + [
            replace(search, fold=fold, share=self.shares.held_out)
            for search, learnt in zip(first, outcomes, strict=True)
            if any(map(self._needs_other_test, learnt))
            for fold in range(FOLDS)
        ]
        rest = self._without_motifs()
        searches = [replace(each, spikes=rest(each.scale.precision)) for each in searches]
        late = [each for learnt in self.searcher.search_scales(searches) for each in learnt]
        left = [each for each in early if each.pvalue > sure] + late
        self._fit([each for each in left if each.pvalue <= self.alpha])
        return early + late

    def _fit(self, significant: list[TemplateTest]) -> None:
        advance = self.searcher.begin(len(significant), "fitting motifs")
        candidates = [each.candidate for each in sorted(significant, key=lambda each: -each.gain)]
        self.selection.add_all(candidates, self.fits_at_once, advance)

    def _needs_other_test(self, tested: TemplateTest) -> bool:
        """Whether it pays for itself but failed, and is no part of a motif so far."""
        if not tested.test or tested.gain <= 0 or tested.pvalue <= self.alpha:
            return False
        held = shares_held(tested.candidate, self.selection.motifs, self.selection.activity)
        return bool(held.max(initial=0) < BECAME)

    def _without_motifs(self) -> Callable[[float], SpikeTimes]:
        """The spikes to search at a precision. Those of a much slower motif may hold a fast one."""
        motifs = sorted(self.selection.motifs, key=lambda motif: motif.fields.prior.width)
        widths = np.array([motif.fields.prior.width for motif in motifs])

        @functools.cache
        def without(count: int) -> SpikeTimes:
            is_left = np.ones(len(self._spikes.times), bool)
            for motif in motifs[:count]:
                is_left[own_spikes(motif, []).spikes] = False
            return self._spikes.take(is_left) if count and is_left.any() else self._spikes

        return lambda precision: without(int(widths.searchsorted(OTHER_SCALE * precision)))
