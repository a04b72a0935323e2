import io

import numpy as np
import pytest

from octdr.errors import BundleError
from octdr.segmentation.atlas import ShapeDatabase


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
