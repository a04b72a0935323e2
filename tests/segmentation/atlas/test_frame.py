import numpy as np

from octdr.segmentation.atlas.frame import LABELS, ROWS, label_map


def test_each_label_fills_the_rows_between_its_boundaries():
    labels = label_map(9.5 + 3 * np.arange(13.0)[:, None])[:, 0]
    assert labels.tolist() == np.repeat(range(LABELS), [10, *[3] * 12, ROWS - 46]).tolist()
