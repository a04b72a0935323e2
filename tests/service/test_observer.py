import asyncio
from uuid import UUID

import httpx
import pytest

from octdr.service.observer import Observer


@pytest.mark.parametrize("given", [b"", b"x" * 201, b"caf\xe9"])
def test_an_unusable_id_is_replaced(client, given):
    response = client.get("/health", headers={"X-Request-ID": given})
    assert UUID(response.headers["X-Request-ID"]).version == 4


def test_a_bug_is_a_problem_document_and_is_recorded():
    async def broken(scope, receive, send):
        raise KeyError("Quixote")

    async def get():
        transport = httpx.ASGITransport(Observer(broken, [records.append]))
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.get("http://127.0.0.1/")

    records = []
    response = asyncio.run(get())
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    assert "Quixote" not in response.text + repr(records)
    assert [record.status for record in records] == [500]
