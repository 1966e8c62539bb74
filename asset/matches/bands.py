"""The widths and speeds at which a template is sought, each with its likelihood and its motion."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from asset.backends.paths import CHUNK, MAX_SPEEDS, SPEED_SHIFT
from asset.core.spike_times import SpikeTimes
from asset.matches.template import Template
from asset.model.activity import Activity
from asset.model.decoding import FINEST_STEP, Likelihood
from asset.model.fields import Line
from asset.model.motion import Motion

#: The speeds that a user may ask for.
SPEED_LIMITS = (0.1, 100.0)
#: In another state a sequence may be tighter or looser than where it was learnt. So it is sought
#: with peaks of these numbers of widths to its length.
RESOLUTIONS = (12, 32)
#: Sharper peaks take many times as long. They are tried where a pass would else gain too little.
SHARPEST = 80
#: A path moves at most so many positions in a bin, and a band's speeds span at most this factor.
_MOST_MOVE, _SPEED_RANGE = 2.0, 13
#: Between two speeds, the ends of a whole path move by about so many widths.
_SPEED_STEP = 3.0
#: A field adds at most this multiple of its member's usual rate, on average over a pass. So a spike
#: out of place, as bursts of the population bring them, costs a path little.
MOST_GAIN = 8.0
#: Places or times that lie within so many widths are about one choice for a path.
_ALIKE = 4.0
#: A pass that gains fewer nats than this is hard to tell from chance.
FAINT = 8.0
#: Only the report's account of the method reads this.
SEGMENT_COST = 4.0
#: The mean of a pause, in lengths of the template.
_USUAL_PAUSE = 0.1


class Band(NamedTuple):
    """A template with peaks of one width, at a range of speeds."""

    #: In seconds of the template.
    width: float
    #: At this speed a path moves by one width in a bin.
    unit_speed: float
    #: As multiples of that; negative backwards.
    speeds: np.ndarray

    @property
    def slowest(self) -> float:
        return self.unit_speed * float(np.abs(self.speeds).min())

    @property
    def fastest(self) -> float:
        return self.unit_speed * float(np.abs(self.speeds).max())

    def line(self, template: Template) -> Line:
        """In seconds at the unit speed."""
        ends = np.array([-self.width, template.length + self.width, self.width, template.period])
        low, high, step, period = (ends / self.unit_speed).tolist()
        return Line.over(low, high, step, period, CHUNK)

    def likelihood(self, template: Template, activity: Activity) -> Likelihood:
        """``activity`` holds the members' spikes alone, so that their joint rate earns nothing."""
        line, rates = self.line(template), activity.rates[template.neurons]
        shapes = template.densities(line.positions * self.unit_speed, self.width) * template.length
        usual = self.unit_speed * np.exp(np.log(np.abs(self.speeds)).mean())
        means = np.minimum(template.masses * usual / template.length, MOST_GAIN * rates)
        rows, fields = np.argsort(template.neurons), template.fields(self.width, self.unit_speed)
        added = (means[:, None] * shapes)[None, rows].astype(np.float32)
        tables = np.zeros(len(activity.weights), np.uint8)
        return Likelihood.of_rates(activity, fields, line, template.neurons[rows], added, tables)

    def motion(self, template: Template) -> Motion:
        """Each cost is the logarithm of a number of choices: of a time, a speed or a place.

        So sharp peaks and free paths, which chance fits in more ways, pay for that. A path that
        runs from end to end chooses no place.
        """
        line, choice = self.line(template), math.log(max(template.length / self.width / _ALIKE, 1))
        speeds = np.rint(np.append(self.speeds, 0) * (1 << SPEED_SHIFT)) / (1 << SPEED_SHIFT)
        costs = math.log(np.count_nonzero(speeds > 0)) * (speeds != 0)
        positions = line.positions * self.unit_speed
        exits = choice * ((positions >= 0) & (positions <= template.length))
        waiting = 1 / (_USUAL_PAUSE * line.size)
        return Motion(exits + choice, exits, speeds, costs, 2 * choice, choice, waiting)


def _gain_of_pass(template: Template, speed: float, spikes: SpikeTimes) -> float:
    """Roughly, in nats, if each member adds a spike to a peak of the finest usual width."""
    rates = spikes.counts[template.neurons].clip(1) / spikes.length
    height = speed * RESOLUTIONS[-1] / template.length / math.sqrt(2 * math.pi)
    return float(np.minimum(template.masses, 1e3) @ (np.log1p(height / rates) - 1).clip(0))


def bands_of(
    template: Template, speeds: tuple[float, float], reverse: bool, spikes: SpikeTimes
) -> list[list[Band]]:
    """By range of speeds, and then from fine to coarse. Empty if no pass could show an order."""
    shortest = max(spikes.frame / 2, FINEST_STEP)
    # Within a few bins there is no order.
    low, high = speeds[0], min(speeds[1], template.length / shortest / 4)
    if high < low:
        return []

    def band(width: float, slowest: float, fastest: float) -> Band:
        steps = math.log(fastest / slowest) * template.length / width / 2 / _SPEED_STEP
        count = min(math.ceil(steps) + 1, (MAX_SPEEDS - 1) // 2)
        moves = _MOST_MOVE * np.geomspace(slowest / fastest, 1, count)
        return Band(width, fastest / _MOST_MOVE, np.append(moves, -moves) if reverse else moves)

    ranges, n_ranges = [], max(math.ceil(math.log(high / low, _SPEED_RANGE)), 1)
    for slowest, fastest in itertools.pairwise(np.geomspace(low, high, n_ranges + 1).tolist()):
        least = max(shortest * fastest / _MOST_MOVE, template.width / 2)
        gain = _gain_of_pass(template, math.sqrt(slowest * fastest), spikes)
        resolutions = RESOLUTIONS + (SHARPEST,) * (gain < 2 * FAINT)
        widths = sorted({max(template.length / each, least) for each in resolutions})
        ranges.append([band(width, slowest, fastest) for width in widths])
    return ranges
