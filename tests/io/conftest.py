import numpy as np
import pytest


@pytest.fixture
def as_lists():
    """A recording as a plain dictionary of lists of seconds."""
    return lambda recording: {
        unit: np.asarray(times.rescale("s")).tolist() for unit, times in recording.items()
    }


@pytest.fixture
def refusal():
    """The message with which a path is refused, checked to be one line that names it."""
    import asset.io

    def message(path, **options):
        with pytest.raises(asset.io.ReadError) as caught:
            asset.read_spikes(path, **options)
        text = str(caught.value)
        assert text.startswith(f"{path}: ")
        assert "\n" not in text
        return text

    return message
