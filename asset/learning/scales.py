"""The time scales at which templates are learnt."""

from dataclasses import dataclass

#: The shortest and the longest sequence that is sought by default, in seconds.
DURATIONS = (0.015, 20.0)
#: The range that a user may ask for.
LIMITS = (0.001, 3600.0)
#: A measured length may miss the range of durations by this factor.
TOLERANCE = 1.25
#: The width of a seed and the length of a block, in precisions. Short blocks give a strong
#: sequence more coins; long ones leave a weak one whole.
SHORT, MIDDLE, LONG = (24, 56), (40, 160), (128, 448)
#: Blocks must outlast bursts and refractory periods to be independent. In seconds.
SHORTEST_BLOCK = 0.25
#: In precisions from a template's middle.
MAX_DELAY = 250
#: A sequence is at least this many times as long as its precision.
_LEAST_LENGTH = 10
_FINEST = DURATIONS[0] / _LEAST_LENGTH


@dataclass(frozen=True)
class Scale:
    """One search for templates."""

    #: The standard deviation of a member's spike about its delay, in seconds.
    precision: float
    #: Of a seed, in precisions.
    width: int
    #: Of a block of the test, in seconds.
    block: float
    #: From a template's middle, in precisions.
    max_delay: int


def max_delay(precision: float, durations: tuple[float, float]) -> int:
    return max(min(int(TOLERANCE * durations[1] / 2 / precision), MAX_DELAY), 3)


def scales_within(
    durations: tuple[float, float], resolution: float, longest_trial: float
) -> list[Scale]:
    """Each precision is twice the one before. Within ``resolution``, spikes have no order."""
    shortest, longest = durations[0], min(durations[1], longest_trial)
    precision = min(_FINEST, shortest / _LEAST_LENGTH)
    while 2 * precision <= shortest / MIDDLE[0]:
        precision *= 2
    precision = first = max(precision, resolution / 2)
    scales = []
    while precision * (4 if precision == first else _LEAST_LENGTH) <= longest:
        # The finest precision costs the most, and only the shortest sequences need it.
        for width, block in (SHORT,) if precision <= _FINEST else (SHORT, MIDDLE, LONG):
            if width == SHORT[0] or precision * width <= 1.5 * longest:
                limit = max_delay(precision, durations)
                length = max(block * precision, SHORTEST_BLOCK)
                scales.append(Scale(precision, width, length, limit))
        precision *= 2
    return scales
