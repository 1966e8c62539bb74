"""Results of release 0.1, whose p-values count surrogates. All that differs about them is here."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from asset.core.columns import no_floats
from asset.results.display import Table
from asset.results.result import Result
from asset.results.scope import Scope, pair_scope
from asset.significance.null import Null

_FAMILIES = {
    "dither": "dithering each neuron's spikes and bursts",
    "swap": "swapping spikes between neurons",
    "shuffle": "shuffling whole bins",
}


@dataclass(frozen=True, eq=False)
class SurrogateNull(Null):
    """``families``, ``sse_scores`` and ``motif_scores`` have an entry for each surrogate."""

    #: Of each surrogate's best motif.
    motif_scores: np.ndarray = no_floats()


@dataclass(frozen=True, eq=False, repr=False)
class SurrogateResult(Result):
    """A tested result that was first saved in format version 1."""

    by_surrogates: ClassVar[bool] = True
    #: The title and the caption of its figure of the test.
    FIGURE: ClassVar[tuple[str, str]] = (
        "Motifs against surrogates",
        "A motif is significant where it outscores the best motif of nearly all surrogates in "
        "every family. Surrogates stop early once nothing can be significant. Other "
        "candidates may be further pairs of a significant motif's occurrences.",
    )

    null: SurrogateNull = field(default_factory=SurrogateNull)

    @property
    def smallest_pvalue(self) -> float:
        return float(1 / (self.settings["n_surrogates"] + 1))

    @property
    def null_hypothesis(self) -> str:
        return (
            f"Within {1000 * self.settings['time_scale']:.3g} ms either way, spikes come in no "
            "repeating order beyond what follows from each neuron's own rate, bursts and "
            "regularity, from the rate of the population, or from groups of neurons that fire "
            "together."
        )

    def scope(self) -> Scope:
        best = self.null.motif_scores.max(initial=0)
        return {} if self.motifs else pair_scope(self, f", and the best surrogate {best:.1f}")

    def _overview(self) -> tuple[Table, str]:
        table, note = super()._overview()
        return table, note and f"{note} p cannot fall below {self.smallest_pvalue:.2g}."

    def test_sentences(self) -> list[str]:
        """For the methods: how the scores of the candidates became p-values."""
        families = [_FAMILIES.get(name, name) for name in sorted(set(self.null.families.tolist()))]
        kinds = f" ({'; '.join(families)})" if families else ""
        return [
            "The strongest served as templates to find further occurrences, whose evidence was "
            "pooled into the score of a motif.",
            "Each score was compared with the best score that the same search reached in each of "
            f"up to {self.settings['n_surrogates']} surrogates of every family{kinds}, and the "
            "largest of the families' p-values was taken.",
            "Where the data's ordinary candidates outscored those of the surrogates, the "
            "surrogates' scores were scaled up to match, at most twofold.",
            "Once a motif was significant, its spikes were taken out and the rest was tested "
            "again.",
            f"The significance level was {self.settings['alpha']:g} for the whole search.",
        ]
