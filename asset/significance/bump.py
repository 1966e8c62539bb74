"""The null of a given template: a bump of activity that visits its places in no order.

It is a hidden Markov model of which member fires. At random times the bump is renewed: it appears
at a random place, where it favours the members whose fields are there, or it is absent. How often,
how long, how wide and how strong its visits are is fitted to the data. So it has assemblies of
neighbours as far as the data do, and is a shuffle of cells where they have none.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from asset.backends.cpu.simd import item, lane_sum, load, put, splat, store
from asset.backends.paths import CHUNK
from asset.core.jit import jit

#: The values that the fit tries: of the share of the time that the bump is present, of the share of
#: the spikes that are its own then, and of its lifetime as a share of the longest.
_PRESENCES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9, 0.99], np.float32)
_PURITIES = (0.5, 0.7, 0.85, 0.95, 0.99)
_LIFETIMES = 2.0 ** -np.arange(0, 12, 0.5)
#: It reads about so many runs of so many spikes, from all over the recording.
_RUNS, _RUN_SPIKES = 40, 500


class Train(NamedTuple):
    """The spikes of all members in the order of time."""

    #: int32. Each one's member, the time since the last spike, and whether it lies in a surge.
    members: np.ndarray
    gaps: np.ndarray
    in_surge: np.ndarray

    def take(self, chosen: np.ndarray) -> "Train":
        """By ascending indices. Nothing is remembered across spikes that are left out."""
        gaps = np.where(np.diff(chosen, prepend=-2) == 1, self.gaps[chosen], np.inf)
        return Train(self.members[chosen], gaps, self.in_surge[chosen])


class Beliefs(NamedTuple):
    """Where the bump is at each spike, given the spikes so far. All are float32."""

    #: The chances, before the spike, that it was not renewed, and of being present if it was.
    stays: np.ndarray
    presences: np.ndarray
    #: The weights of each place and of being absent. Their sum is the spike's likelihood ratio.
    places: np.ndarray
    absences: np.ndarray
    totals: np.ndarray


@jit
def _filter(ratios: np.ndarray, priors: np.ndarray, members: np.ndarray, out: Beliefs) -> None:
    """The forward algorithm. If ``out.places`` has one row, it keeps only the last."""
    size, zero, one = len(priors), np.float32(0), np.float32(1)
    stride, absent, scale = size * (len(out.places) > 1), zero, zero
    for k in range(len(members)):
        row, last = item(members, k) * size, max(k - 1, 0) * stride
        kept, renewed = item(out.stays, k) * scale, one - item(out.stays, k)
        entering, total = renewed * item(out.presences, k), splat(zero, priors, CHUNK)
        for x in range(0, size, CHUNK):
            chances = load(out.places, last + x, CHUNK) * kept + load(priors, x, CHUNK) * entering
            chances = chances * load(ratios, row + x, CHUNK)
            store(out.places, k * stride + x, chances)
            total = total + chances
        absent = absent * kept + (renewed - entering)
        put(out.absences, k, absent)
        put(out.totals, k, lane_sum(total) + absent)
        scale = one / item(out.totals, k)


class Bump(NamedTuple):
    #: float32. By member and place, how many times its usual share of the spikes it has there.
    ratios: np.ndarray
    #: float32. The chance of each place, of which there is a multiple of ``CHUNK``.
    priors: np.ndarray
    #: The chance of being present after a renewal, outside surges and in them.
    presences: np.ndarray
    #: The mean time between renewals, in seconds.
    lifetime: float

    @classmethod
    def fitted(cls, train: Train, fields: Sequence[np.ndarray], longest: float) -> "Bump":
        """By maximum likelihood. ``fields`` has those of each width, by member and place."""
        counts = np.bincount(train.members, minlength=len(fields[0])) + 1e-3
        fields = [each / each.sum(axis=1, keepdims=True) for each in fields]
        # With these chances of the places, each member keeps its share of all spikes.
        priors = [(counts @ each / counts.sum()).clip(1e-12) for each in fields]
        stride = len(train.gaps) // (_RUNS * _RUN_SPIKES) + 1
        train = train.take(np.flatnonzero(np.arange(len(train.gaps)) // _RUN_SPIKES % stride == 0))

        def bump(point: tuple[int, ...]) -> Bump:
            width, lifetime, purity, *presences = point
            ratios = 1 + _PURITIES[purity] * (fields[width] / priors[width] - 1)
            tables = ratios.astype(np.float32), priors[width].astype(np.float32)
            return cls(*tables, _PRESENCES[presences], longest * _LIFETIMES[lifetime])

        @functools.cache
        def likelihood(point: tuple[int, ...]) -> float:
            # Rounded, so that no step is taken for what rounding alone gains.
            return round(float(bump(point).gains(train).sum(dtype=float)), 2)

        lasts = np.array([len(fields), len(_LIFETIMES), len(_PURITIES), *[len(_PRESENCES)] * 2]) - 1
        middle, steps = (lasts[2:] // 2).tolist(), np.eye(len(lasts), dtype=int)
        starts = [(w, k, *middle) for w in range(len(fields)) for k in range(2, len(_LIFETIMES), 4)]
        best, last = max(starts, key=likelihood), None
        while best != last:
            near = (best + np.vstack([steps, -steps])).clip(0, lasts).tolist()
            last, best = best, max([best, *map(tuple, near)], key=likelihood)
        return bump(best)

    def with_fields(self, ratios: np.ndarray) -> "Bump":
        """The same visits, to evenly likely places with these ratios."""
        priors = np.full(ratios.shape[1], 1 / ratios.shape[1], np.float32)
        return self._replace(ratios=ratios, priors=priors)

    def beliefs(self, train: Train, keeps_places: bool = True) -> Beliefs:
        count = len(train.gaps)
        stays = np.exp((train.gaps / -self.lifetime).clip(-30).astype(np.float32))
        places = np.zeros((count if keeps_places else 1, len(self.priors)), np.float32)
        absences, totals = np.empty((2, count), np.float32)
        beliefs = Beliefs(stays, self.presences.take(train.in_surge), places, absences, totals)
        _filter(self.ratios, self.priors, train.members, beliefs)
        return beliefs

    def gains(self, train: Train) -> np.ndarray:
        """The log likelihood ratio of each spike given those before it, against no bump."""
        return np.log(self.beliefs(train, keeps_places=False).totals)
