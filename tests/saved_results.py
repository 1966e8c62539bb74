"""Result files of each format version, all of simulated spikes.

Version 1 has three crisp repeats of 24 neurons in two trials. Version 2 has 30 warped repeats of 15
neurons in two trials, three of them backwards. Its match is ``matched("events")`` of ``replays``.
"""

from pathlib import Path

VERSION_1, VERSION_2, VERSION_2_MATCH = (
    Path(__file__).parent / "results" / f"version-{name}.asset" for name in (1, 2, "2-match")
)
