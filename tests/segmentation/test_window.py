import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from octdr.segmentation.window import Window, shrink, spread_over


@given(row_step=st.floats(0.5, 4), tilt=st.floats(-0.2, 0.2))
def test_a_line_is_sampled_where_the_window_says_that_it_is(row_step, tilt):
    y, x = np.indices((400, 200))
    line = 200 + tilt * x
    image = (255 * np.exp(-(((y - line) / 8) ** 2))).astype(np.uint8)
    columns = spread_over(20, 180, 64)
    window = Window(columns, 130 + 0.05 * columns, row_step, int(130 / row_step))
    view = window.sample(image)
    paired = view[:, ::2] + view[:, 1::2]
    centres = np.arange(window.height) @ paired / paired.sum(axis=0)
    assert window.to_image(centres) == pytest.approx(200 + tilt * window.paired_columns, abs=0.3)
    assert window.from_image(window.to_image(centres)) == pytest.approx(centres)


@given(height=st.integers(40, 300), width=st.integers(30, 300))
def test_shrinking_moves_nothing(height, width):
    y, x = np.indices((height, width))
    ramp = np.rint(127 * (y + 0.5) / height + 127 * (x + 0.5) / width).astype(np.uint8)
    expected = np.add.outer(spread_over(0, 127, 20), spread_over(0, 127, 15))
    errors = shrink(ramp, 20, 15) - expected
    # Each step rounds, but a shift of half a cell would be 3 or more.
    assert abs(errors.mean()) < 1
    assert errors.std() < 1


def test_outside_the_image_is_filled():
    view = Window(np.arange(4.0), np.full(4, -5.0), 1, 10).sample(np.full((8, 4), 9, np.uint8), 77)
    assert view[[0, -1], 0].tolist() == [77, 9]
