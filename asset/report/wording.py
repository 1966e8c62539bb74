"""The settings and the method in words."""

from typing import Any

from asset.results import Result
from asset.results.display import counted
from asset.results.result import check_result

#: Settings that a result stores as seconds.
_TIMES = {"bin_size", "kernel_width", "max_lag", "time_scale", "t_start", "t_stop"}
_FAMILIES = {
    "dither": "dithering each neuron's spikes and bursts",
    "swap": "swapping spikes between neurons",
    "shuffle": "shuffling whole bins",
}


def time_text(seconds: float) -> str:
    """``5 ms`` or ``12.5 s``."""
    return f"{1000 * seconds:.4g} ms" if 0 < abs(seconds) < 1 else f"{seconds:,.7g} s"


def setting_text(name: str, value: Any) -> str:
    """A setting's value, with its unit."""
    if name in _TIMES and value is not None:
        return time_text(value)
    return ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def methods(result: Result) -> str:
    """A paragraph on how this result was obtained, to adapt for a paper."""
    check_result(result)
    settings, spikes = result.settings, result.spikes
    searched = time_text(spikes.raster.n_bins * spikes.bin_size)
    if spikes.has_trials:
        searched += f" in {counted(len(spikes.trial_starts), 'trial')}"
    pairs = "every pair of bins"
    if settings.get("max_lag") is not None:
        pairs += f" at most {time_text(settings['max_lag'])} apart"
    if spikes.has_trials and (spikes.shared_clock or settings.get("max_lag") is None):
        pairs += ", within and across trials,"
    elif spikes.has_trials:
        pairs += " within a trial"
    length, width = settings["filter_shape"]
    single, joint = settings["thresholds"]
    sentences = [
        "We searched for repeated sequences of synchronous events (SSEs) with ASSET (Torre et "
        "al. 2016, PLoS Comput Biol 12(7):e1004939), as implemented in the Python package "
        f"asset-sse {result.versions.get('asset', '')}".strip()
        + ".",
        f"The spike trains of {counted(len(spikes.ids), 'neuron')} ({searched}) were cut into "
        f"bins of {time_text(spikes.bin_size)}.",
        f"For {pairs} the number of neurons active in both was compared with a Poisson "
        "distribution whose mean follows from the firing rates, estimated with a boxcar of "
        f"{time_text(settings['kernel_width'])}.",
        f"The {settings['n_largest']} largest of these probabilities within a diagonal filter of "
        f"length {length} and width {width} gave each pair a joint probability.",
        f"Pairs whose probability exceeded {single:.15g} and whose joint probability exceeded "
        f"{joint:.15g} were clustered into candidate SSEs with DBSCAN (maximum distance "
        f"{settings['max_distance']:g}, at least {settings['min_neighbors']} neighbours, stretch "
        f"{settings['stretch']:g}).",
    ]
    if not result.tested:
        sentences.append("The candidates were not corrected for the size of the search.")
        return " ".join(sentences)
    families = [_FAMILIES.get(name, name) for name in sorted(set(result.null.families.tolist()))]
    kinds = f" ({'; '.join(families)})" if families else ""
    hypothesis = str(result.null_hypothesis)
    sentences += [
        "Each candidate was scored by the likelihood ratio of its order of firing, given each "
        "neuron's local spike count and the population's rate.",
        "The strongest served as templates to find further occurrences, whose evidence was "
        "pooled into the score of a motif.",
        f"The null hypothesis was that, {hypothesis[0].lower()}{hypothesis[1:]}",
        "Each score was compared with the best score that the same search reached in each of up to "
        f"{settings['n_surrogates']} surrogates of every family{kinds}, and the largest of the "
        "families' p-values was taken.",
        "Where the data's ordinary candidates outscored those of the surrogates, the surrogates' "
        "scores were scaled up to match, at most twofold.",
        "Once a motif was significant, its spikes were taken out and the rest was tested again.",
        "The p-values are thus corrected for the whole search; the significance level was "
        f"{settings['alpha']:g} (random seed {result.seed}).",
    ]
    return " ".join(sentences)
