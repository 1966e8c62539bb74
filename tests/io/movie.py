"""A small film of six cells, and the frames in which a recording has them active."""

import numpy as np

RATE, N_FRAMES = 25, 240
ACTIVE = np.random.default_rng(3).random((6, N_FRAMES)) < 0.08
AMPLITUDES = np.where(ACTIVE, 2, 0) + np.random.default_rng(4).random(ACTIVE.shape).round(3)
CLOCK = np.arange(N_FRAMES) / RATE
NAMES = ["ca", "cb", "cc", "cd", "ce", "cf"]
OPTIONS = {"sampling_rate": RATE, "threshold": 1.5}


def seen(recording):
    return {
        unit: np.rint(times.magnitude * RATE).astype(int).tolist()
        for unit, times in recording.items()
    }


def truth(ids=range(6), active=ACTIVE):
    return {unit: np.flatnonzero(row).tolist() for unit, row in zip(ids, active, strict=True)}
