import numpy as np

from tests.scans import encode
from tests.service.wire import metric


def test_a_failing_scanner_shows(server, client):
    noise = encode(np.random.default_rng(0).integers(0, 60, (496, 512), np.uint8))
    code = client.post("/diagnose", content=noise).json()["quality"]["problems"][0]["code"]

    def counts():
        return np.array(
            [
                metric(server, "octdr_outcomes_total", outcome="ungradable"),
                metric(server, "octdr_quality_problems_total", code=code),
                metric(server, "octdr_quality_score_count"),
                metric(server, "octdr_request_seconds_count", route="/diagnose"),
                metric(server, "octdr_requests_total", route="/diagnose", status="200"),
            ]
        )

    before = counts()
    client.post("/diagnose", content=noise)
    assert list(counts() - before) == [1] * len(before)
