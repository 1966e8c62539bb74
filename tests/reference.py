"""Naive answers to test against. Nothing here comes from the package."""

import collections
import functools
import itertools
import math

import mpmath
import numpy as np
from scipy import integrate, special, stats


def filter_entries(pmat, row, col, filter_shape):
    length, width = filter_shape
    top, left = row - length // 2, col - length // 2
    return [
        pmat[top + a, left + b]
        for a, b in itertools.product(range(length), repeat=2)
        if abs(a - b) <= width and 0 <= top + a < pmat.shape[0] and 0 <= left + b < pmat.shape[1]
    ]


def filled_pixels(shape, filter_shape, symmetric):
    return [(i, j) for i, j in np.ndindex(shape) if not symmetric or i - j >= filter_shape[0]]


def largest_neighbors(pmat, filter_shape, d, symmetric=False):
    out = np.zeros((*pmat.shape, d))
    for pixel in filled_pixels(pmat.shape, filter_shape, symmetric):
        out[pixel] = sorted([0.0] * d + filter_entries(pmat, *pixel, filter_shape))[-d:]
    return out


def survival(u, n):
    """Follows the count of uniforms above each value with binomial steps, in 160 digits."""
    with mpmath.workdps(160):
        values = [mpmath.mpf(float(value)) for value in u[::-1]][:n]
        d, chances, above = len(values), {0: mpmath.mpf(1)}, mpmath.mpf(1)
        failed = mpmath.mpf(0)
        for j, value in enumerate(values):
            stay = value / above if above else mpmath.mpf(1)
            moved = dict.fromkeys(range(j, d), mpmath.mpf(0))
            odds = (1 - stay) / stay if stay else None
            for k, chance in chances.items():
                if not stay:
                    continue
                term = chance * stay ** (n - k)
                for c in range(k, d if stay < 1 else k + 1):
                    moved[c] += term
                    term *= odds * (n - c) / (c - k + 1)
            failed += moved.pop(j)
            chances, above = moved, value
        return 1 - failed


def survival_by_enumeration(u, n):
    """Assigns each uniform to one of the intervals between the values."""
    widths = np.diff([0, *u, 1])[::-1]
    return sum(
        np.prod(widths[list(cells)])
        for cells in itertools.product(range(len(widths)), repeat=n)
        if all(sum(cell <= j for cell in cells) > j for j in range(len(u)))
    )


def joint_pixel(pmat, pixel, filter_shape, d, min_p_value=1e-5):
    entries = filter_entries(pmat, *pixel, filter_shape)
    return _joint(tuple(np.minimum(sorted(entries)[-d:], 1 - min_p_value)), len(entries))


@functools.cache
def _joint(u, n):
    """Every backend asks for the same."""
    return float(1 - survival(u, n))


def joint_matrix(pmat, filter_shape, d, min_p_value=1e-5, symmetric=False):
    out = np.zeros(pmat.shape)
    for pixel in filled_pixels(pmat.shape, filter_shape, symmetric):
        out[pixel] = joint_pixel(pmat, pixel, filter_shape, d, min_p_value)
    return out


def firing_chances(fired, half_width):
    """``fired`` is boolean, bins by neurons."""
    return np.array(
        [fired[max(t - half_width, 0) : t + half_width + 1].mean(0) for t in range(len(fired))]
    )


def probability_matrix(fired_x, fired_y, half_width):
    overlaps = fired_x.astype(float) @ fired_y.T.astype(float)
    means = firing_chances(fired_x, half_width) @ firing_chances(fired_y, half_width).T
    return np.where(overlaps > 0, special.pdtr(np.maximum(overlaps - 1, 0), means), 0.0)


@functools.cache
def survivals(row_bytes, d, n):
    return np.array([float(survival(row, n)) for row in np.frombuffer(row_bytes).reshape(-1, d)])


def template_scores(evidence, neurons, delays, pace):
    """For each bin, the members' evidence (bins by neurons) at their delays times ``pace``."""
    scores = np.zeros(len(evidence), np.int64)
    for neuron, delay in zip(neurons, delays, strict=True):
        due = np.arange(len(evidence)) + math.floor(delay * pace + 0.5)
        is_recorded = (due >= 0) & (due < len(evidence))
        scores[is_recorded] += evidence[due[is_recorded], neuron]
    return scores


def template_peaks(evidence, neurons, delays, paces, span):
    """For each span of bins the best (score, index of the pace, bin within the span)."""
    scores = [template_scores(evidence, neurons, delays, pace).tolist() for pace in paces]
    return [
        max(
            (score, index, place)
            for index, row in enumerate(scores)
            for place, score in enumerate(row[start : start + span])
        )
        for start in range(0, len(evidence), span)
    ]


def background_rates(times, neurons, trial_edges, precision):
    """At each spike, its neuron's mean rate times the population's gain, with 6 prior spikes."""
    mean_rate = len(times) / trial_edges[-1]
    radius, rates = max(2 * precision, 6 / mean_rate), []
    for time, neuron in zip(times, neurons, strict=True):
        start = max(time - radius, trial_edges[trial_edges <= time].max())
        stop = min(time + radius, trial_edges[trial_edges > time].min())
        others = np.count_nonzero((times >= start) & (times < stop)) - 1
        gain = (others + 6) / (mean_rate * (stop - start) + 6)
        rates.append(gain * np.count_nonzero(neurons == neuron) / trial_edges[-1])
    return np.array(rates)


def evidence(places, neurons, expected, shape):
    """Bins by neurons: ``3 log(1 + ratio)``, rounded, and at most 15.

    The ratio is a Gaussian of one bin around each spike's place, over the spikes expected in a bin.
    Distances are read in 32nds of a bin, and ratios in 16ths.
    """
    ratios = np.zeros(shape)
    for place, neuron, count in zip(places, neurons, expected, strict=True):
        for t in range(max(math.floor(place) - 3, 0), min(math.floor(place) + 4, shape[0])):
            if abs(t - place) < 2.5:
                distance = (math.floor(32 * abs(t - place)) + 0.5) / 32
                ratios[t, neuron] += math.exp(-(distance**2) / 2) / math.sqrt(2 * math.pi) / count
    return np.minimum(np.rint(3 * np.log1p((np.floor(16 * ratios) + 0.5) / 16)), 15).astype(int)


def block_edges(trial_edges, length):
    """Each trial in equal blocks of about this length."""
    edges = []
    for start, stop in itertools.pairwise(trial_edges):
        if stop > start:
            edges.extend(np.linspace(start, stop, max(round((stop - start) / length), 1) + 1)[:-1])
    return np.array([*edges, trial_edges[-1]])


def reverse_blocks(times, edges, coins):
    """Each time mirrored within its block, where the block's coin is -1."""
    moved = times.copy()
    for (start, stop), coin in zip(itertools.pairwise(edges), coins, strict=True):
        is_inside = (times >= start) & (times < stop)
        if coin < 0:
            moved[is_inside] = start + stop - times[is_inside]
    return moved


def best_scores(times, neurons, trial_edges, edges, precision, template, free=None):
    """For each block its best score forwards and backwards, and the score of chance.

    ``template`` has the members, their delays from its middle, and its forward paces. The rates
    come from all spikes, the scores from the ``free`` ones.
    """
    members, delays, paces = template
    expected = precision * background_rates(times, neurons, trial_edges, precision)
    free = np.ones(len(times), bool) if free is None else free
    margin = math.ceil(max(paces) * max(abs(delays))) + 4

    def evidence_within(start, stop, chosen):
        chosen = chosen & (times >= start) & (times < stop) & np.isin(neurons, members)
        shape = math.ceil((stop - start) / precision) + 2 * margin, max(members) + 1
        places = margin + (times[chosen] - start) / precision
        return evidence(places, neurons[chosen], expected[chosen], shape)

    best = []
    for start, stop in itertools.pairwise(edges):
        own = evidence_within(start, stop, free)
        scores = [
            [template_scores(own, members, delays, way * p) for p in paces] for way in (1, -1)
        ]
        best.append(np.max(scores, axis=(1, 2)))
    total = sum(evidence_within(*trial, True).sum() for trial in itertools.pairwise(trial_edges))
    return np.array(best), (total + len(members)) / (trial_edges[-1] / precision + 1)


def leans(times, neurons, trial_edges, edges, precision, template, n_matches, free=None):
    """For each block, its best score forwards less that backwards, each raised to a floor."""
    best, chance = best_scores(times, neurons, trial_edges, edges, precision, template, free)
    usual = np.median(sorted(np.max(best, axis=1))[-n_matches:])
    floor = chance + 0.45 * (usual - chance)
    return np.array([max(forward, floor) - max(backward, floor) for forward, backward in best])


def piece_leans(times, neurons, trial_edges, edges, precision, template, n_pieces, n_neurons):
    """Forwards less backwards, weighted by how likely each block is to hold a piece at all."""
    members, delays, _ = template
    best, _ = best_scores(times, neurons, trial_edges, edges, precision, template)
    is_member, half = np.isin(neurons, members), (max(delays) - min(delays)) * precision / 2
    excess = []
    for start, stop in itertools.pairwise(edges):
        middle = (start + stop) / 2
        around = is_member[(times >= middle - half) & (times < middle + half)]
        excess.append((around.sum() - len(around) * is_member.mean()) / math.sqrt(len(around) + 1))
    differences = best[:, 0] - best[:, 1]
    signs = best.max(axis=1), abs(differences), np.array(excess)
    weights = 1, 1, min(2 * (1 - len(members) / n_neurons), 1)
    keys = sum(w * (x - x.mean()) / x.std() for w, x in zip(weights, signs, strict=True))
    # Twice as many blocks count as may hold a piece, but never the lowest quarter.
    ranked = sorted(keys)
    least = max(ranked[len(keys) // 4], ranked[::-1][min(2 * n_pieces, len(keys) - 1)])
    return differences * np.sqrt(np.maximum(keys - least, 0))


def rounded_leans(leans):
    """The 500 largest, in whole 32nds of the very largest, rounded away from 0."""
    kept = sorted(filter(None, leans), key=abs, reverse=True)[:500]
    return [int(np.sign(lean)) * math.ceil(abs(lean) * 32 / abs(kept[0])) for lean in kept]


def sign_flip_by_enumeration(leans):
    """The share of all choices of signs under which the leans sum to at least as much."""
    values = rounded_leans(leans)
    sums = [sum(signed) for signed in itertools.product(*([value, -value] for value in values))]
    return sum(total >= sum(values) for total in sums) / len(sums)


def sign_flip_pvalue(leans):
    """The same for more leans, from a count of the ways to reach each sum."""
    values, ways = rounded_leans(leans), collections.Counter({0: 1})
    for value in values:
        before, ways = ways, collections.Counter()
        for total, count in before.items():
            ways[total + value] += count
            ways[total - value] += count
    return sum(count for total, count in ways.items() if total >= sum(values)) / 2 ** len(values)


def tail_pvalue(score, decoys, n_scans):
    """How many decoys of one scan should reach the score, if their best 20 fall off exponentially.

    The rate of that decay has a gamma prior that counts as 4 excesses of 0.5.
    """
    ranked = sorted((decoy for decoy in decoys if decoy > 0), reverse=True)
    threshold = ranked[20] if len(ranked) > 20 else 0
    if score <= threshold:
        return 1.0
    excesses = np.array(ranked[:20]) - threshold
    rates = np.geomspace(1e-6, 1e3, 4001)
    weights = stats.gamma.pdf(rates, 4, scale=1 / (4 * 0.5))
    weights *= np.prod(rates * np.exp(-np.outer(excesses, rates)), axis=0)
    above, total = (
        integrate.trapezoid(weights * rates * chance, np.log(rates))
        for chance in (np.exp(-rates * (score - threshold)), 1)
    )
    return min((len(excesses) + 1) / n_scans * above / total, 1.0)


def shares(n_hidden, n_held_out):
    """Of alpha, for one test of each kind. Hidden coins count twice; an absent kind gets 0."""
    parts = 2 * bool(n_hidden) + bool(n_held_out) + 1
    return [
        2 / parts / n_hidden if n_hidden else 0,
        1 / parts / n_held_out if n_held_out else 0,
        1 / parts,
    ]


def pair_score(fired, bins, lag, reach, gap):
    """How well the order in ``bins`` predicts that ``lag`` later. ``fired`` is bins by neurons."""
    models = [(kernel, p) for kernel in ([0, 1, 0], [0.25, 0.5, 0.25]) for p in (0.25, 0.5, 0.85)]
    links, last_match = [], {}
    for source in bins:
        t, ratios = source + lag, np.ones(len(models))
        window = fired[max(t - reach, 0) : t + reach + 1]
        for k in np.flatnonzero(fired[source] & window.any(axis=0)):
            # Without order, the neuron fires in a bin as that bin's share of the window says.
            chances = window[:, k].sum() * fired[t - 1 : t + 2].sum(axis=1) / window.sum()
            hits = fired[t - 1 : t + 2, k] / np.clip(chances, 1e-300, 1)
            if source - last_match.get(k, -math.inf) > gap:
                ratios *= [1 - p + p * np.dot(kernel, hits) for kernel, p in models]
            elif hits.any():
                last_match[k] = source  # a burst counts once
        sharp, loose = ratios[1], ratios[4]
        for k in np.flatnonzero(fired[source]) if max(sharp, loose) > 1 else ():
            if fired[t, k] or (loose > sharp and fired[t - 1 : t + 2, k].any()):
                last_match[k] = source
        links.append(np.log(0.25 + 0.75 * ratios))
    best = 0
    for values in np.transpose(links):
        stretch = []
        for value in values:
            stretch = [*stretch, value] if sum(stretch) + value > 0 else []
            if stretch and np.argmax(np.cumsum(stretch)) == len(stretch) - 1:
                # One synchronous event, which may straddle two bins, counts for nothing.
                best = max(
                    best, sum(stretch) - np.convolve(stretch, [1, 1]).max().clip(max(stretch))
                )
    return best


def likeliest_states(job):
    """For each bin of a decoding: position, index of speed, starts a segment, enters; or all -1."""
    states = np.full((len(job.totals), 4), -1)
    for first, stop in itertools.pairwise(job.pieces):
        states[first:stop] = _likeliest_in_piece(job, first, stop - first)
    return states


def _likeliest_in_piece(job, first, n_bins):
    # Floats hold these whole numbers exactly, and have a score for the impossible.
    size, speeds = len(job.entries), job.speeds[:, None] / 256
    positions, indices = np.arange(size), np.arange(len(speeds))[:, None]
    scores, ages = np.full((len(speeds), size), -np.inf), np.zeros((len(speeds), size))
    off, choices = 0.0, []
    for t, bin_ in enumerate(range(first, first + n_bins)):
        gains = -float(job.totals[bin_]) * job.norms[job.tables[bin_]]
        for spike in range(job.indptr[bin_], job.indptr[bin_ + 1]):
            gains += float(job.weights[spike]) * job.lifts[job.tables[bin_], job.rows[spike]]
        moves = np.floor(speeds * (t + 1) + 0.5) - np.floor(speeds * t + 0.5)
        sources = positions - moves.astype(int)
        exists = job.is_cycle | ((sources >= 0) & (sources < size))
        sources %= size
        entries = job.entries if t else np.minimum(job.entries, job.opening)
        costs = job.speed_costs[:, None].astype(float)
        entering, changing = off - costs - entries, scores.max(axis=0) - job.change - costs
        going = np.where(exists, scores[indices, sources], -np.inf)
        options = np.array([entering, changing, going])
        ways = options.argmax(axis=0)
        ages = np.where(ways == 2, ages[indices, sources] + 1, 0)
        scores = options.max(axis=0) + np.where(speeds == 0, -job.waiting, gains)
        winners = np.where(scores == scores.max(axis=0), ages, np.inf).argmin(axis=0)
        leaving = scores.max(axis=0) - (job.exits if t < n_bins - 1 else 0)
        left_from = leaving.argmax() if leaving.max() > off else None
        off = max(off, leaving.max())
        choices.append((ways.astype(np.int8), sources.astype(np.int16), winners, left_from))

    states, x, j = np.full((n_bins, 4), -1), None, None
    for t, (ways, sources, winners, left_from) in reversed(list(enumerate(choices))):
        x = left_from if x is None else x
        if x is not None:
            j = winners[x] if j is None else j
            states[t] = x, j, ways[j, x] < 2, ways[j, x] == 0
            x, j = [(None, None), (x, None), (sources[j, x], j)][ways[j, x]]
    return states
