import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from asset.backends.tiling import tiles

sides = st.integers(1, 60)


@given(rows=sides, cols=sides, lag=st.none() | sides, height=sides, width=sides)
def test_tiles_cover_each_wanted_pixel_once(rows, cols, lag, height, width):
    shape, lag = ((rows, cols), -cols) if lag is None else ((rows, rows), lag)
    covered = np.zeros(shape, int)
    for tile in tiles(shape, lag, height, width):
        covered[tile.index] += 1
        assert 0 < covered[tile.index].size == tile.shape[0] * tile.shape[1] <= height * width
    row, col = np.indices(shape)
    assert covered[row - col >= lag].all()
    assert covered.max() <= 1
