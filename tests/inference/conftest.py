import numpy as np
import pytest

from benchmarks.comparing import Session, detected


@pytest.fixture(scope="session")
def search():
    """The result of a simulated session, whose first 30 neurons are the members."""
    known = {}

    def searched(seed=0, **settings):
        session = Session(**{"background": "poisson"} | settings)
        if (seed, session) not in known:
            trains = session.trains(np.random.default_rng(seed))
            known[seed, session] = detected(trains, session.seconds)
        return known[seed, session]

    return searched
