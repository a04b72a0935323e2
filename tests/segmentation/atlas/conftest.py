from importlib.resources import files

import pytest

from octdr.segmentation.atlas import ShapeDatabase
from octdr.simulation import simulate


@pytest.fixture(scope="session")
def database():
    return ShapeDatabase.from_bytes(files("octdr_models").joinpath("atlas.npz").read_bytes())


@pytest.fixture(scope="session")
def healthy():
    return simulate(1)
