import re
import subprocess
import sys


def test_the_docs_page_needs_nothing_from_outside(client):
    page = client.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert "//" not in "".join(assets)
    assert '"validatorUrl": null' in page
    assert [client.get(asset).status_code for asset in assets] == [200, 200, 200]


def test_the_server_imports_no_numerical_library():
    code = "import sys, octdr.service.server; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "cv2", "onnxruntime", "pydicom"} & set(modules) == set()


def test_health_answers_as_ready_does(client, bundle):
    expected = {"status": "ok", "workers": 1, "model": bundle.info.model_dump()}
    assert client.get("/health").json() == client.get("/health/ready").json() == expected


def test_the_model_card_is_the_bundles_manifest(client, bundle):
    assert client.get("/model").json() == bundle.manifest.model_dump(mode="json")
