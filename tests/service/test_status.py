def test_health_answers_as_ready_does(client, bundle):
    expected = {"status": "ok", "workers": 1, "model": bundle.info.model_dump()}
    assert client.get("/health").json() == client.get("/health/ready").json() == expected


def test_the_model_card_is_the_bundles_manifest(client, bundle):
    assert client.get("/model").json() == bundle.manifest.model_dump(mode="json")
