import pytest

from octdr.simulation import simulate
from tests.reading.forms import MissingToolError


@pytest.fixture(scope="session")
def truth():
    return simulate(3)


@pytest.fixture(scope="session")
def pixels(truth):
    return truth.pixels


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except MissingToolError as error:
        pytest.skip(str(error))
