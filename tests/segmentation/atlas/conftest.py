import pytest

from octdr.bundle import Part
from octdr.segmentation.atlas import ShapeDatabase
from octdr.simulation import simulate


@pytest.fixture(scope="session")
def database(bundle):
    return ShapeDatabase.from_bytes(bundle.parts[Part.ATLAS])


@pytest.fixture(scope="session")
def healthy():
    return simulate(1)
