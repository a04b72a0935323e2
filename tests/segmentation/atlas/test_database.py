import io

import numpy as np
import pytest

from octdr.errors import BundleError
from octdr.segmentation.atlas import ShapeDatabase
from octdr.segmentation.atlas.database import LABELS, ROWS, label_map


def archive(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def test_survives_a_round_trip(database):
    data = database.to_bytes()
    assert len(data) < 1_500_000
    np.testing.assert_equal(vars(ShapeDatabase.from_bytes(data)), vars(database))


def test_damaged_files_are_refused(database):
    arrays = vars(database)
    for data in (
        b"",
        database.to_bytes()[:-500],
        archive(greys=database.greys),
        archive(**arrays | {"greys": database.greys[:, :50]}),
        archive(**arrays | {"thickness": database.thickness.astype(object)}),
    ):
        with pytest.raises(BundleError, match="Build it again"):
            ShapeDatabase.from_bytes(data)


def test_each_label_fills_the_rows_between_its_boundaries():
    labels = label_map(9.5 + 3 * np.arange(13.0)[:, None])[:, 0]
    assert labels.tolist() == np.repeat(range(LABELS), [10, *[3] * 12, ROWS - 46]).tolist()
