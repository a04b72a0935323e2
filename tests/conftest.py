import os
from pathlib import Path

import pytest
from hypothesis import settings

NO_REAL_SCANS = "no real scans: set OCTDR_TEST_DATA to their folder"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public scans, which is not part of the repository."""
    folder = Path(os.environ.get("OCTDR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(NO_REAL_SCANS)
    return folder


@pytest.fixture(scope="session")
def bundle():
    from octdr.bundle import Bundle

    return Bundle.load()


@pytest.fixture(scope="session")
def pipeline(bundle):
    from octdr.pipeline import Pipeline

    return Pipeline(bundle)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every tool, so there a skip is a failure, unless it is for want of real scans."""
    report = yield
    if (
        report.skipped
        and os.environ.get("OCTDR_TEST_NO_SKIPS")
        and NO_REAL_SCANS not in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", f"CI may not skip: {report.longrepr}"
    return report
