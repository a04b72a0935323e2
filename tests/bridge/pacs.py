"""A real Orthanc, and a scanner to send to it."""

import json
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.reporting.tools import require, run
from tests.server import PATIENCE_S, free_port, wait_for

LOGIN = ("bridge", "password-for-the-bridge")


@contextmanager
def running(command, log, env=None):
    with (
        log.open("a") as out,
        subprocess.Popen(command, stdout=out, stderr=out, env=env) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def proxy(target, fault):
    """Yields its URL. It answers with the status and code from `fault(path, body)`, if any."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if failure := fault(self.path, body):
                answer = httpx.Response(failure[0], json={"code": failure[1], "detail": ""})
            else:
                headers = dict(self.headers)
                answer = client.request(self.command, self.path, content=body, headers=headers)
            with suppress(ConnectionError):  # The test has ended the bridge.
                self.send_response(answer.status_code)
                self.send_header("ETag", answer.headers.get("ETag", ""))
                self.end_headers()
                self.wfile.write(answer.content)

        do_GET = do_POST = do_PUT = do_DELETE = relay

    with (
        httpx.Client(base_url=target, trust_env=False, timeout=PATIENCE_S) as client,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server,
    ):
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Pacs:
    """Debian's Orthanc. It has no setting for the address to bind, so it turns other hosts away."""

    def __init__(self, folder):
        self.folder, self.http_port, self.dicom_port = folder, free_port(), free_port()
        self.other_pacs_port = free_port()
        self.url = f"http://127.0.0.1:{self.http_port}"

    @contextmanager
    def running(self, database="db", **more):
        settings = {
            "StorageDirectory": str(self.folder / database),
            "HttpPort": self.http_port,
            "DicomPort": self.dicom_port,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": dict([LOGIN]),
            "DicomAlwaysAllowEcho": False,
            "DicomAlwaysAllowStore": False,
            "DicomCheckModalityHost": True,
            "DicomModalities": {
                "scanner": ["SCANNER", "127.0.0.1", 104],
                "main": ["MAIN", "127.0.0.1", self.other_pacs_port],
            },
            "CheckRevisions": True,
            "StableAge": 1,
            "SyncStorageArea": False,
        }
        path, log = self.folder / "orthanc.json", self.folder / "orthanc.log"
        path.write_text(json.dumps(settings | more))
        log.write_text("")
        with (
            running([require("Orthanc"), path], log),
            httpx.Client(base_url=self.url, auth=LOGIN, trust_env=False) as self.rest,
        ):
            wait_for(lambda: "Orthanc has started" in log.read_text())
            yield self

    def send(self, dataset):
        """By C-STORE, as a scanner would. Gives Orthanc's ID for the instance."""
        path = self.folder / "scan.dcm"
        dataset.save_as(path, enforce_file_format=True)
        run("storescu", "--required", "-aet", "SCANNER", "127.0.0.1", self.dicom_port, path)
        return self.rest.post("/tools/lookup", content=dataset.SOPInstanceUID).json()[0]["ID"]

    def mark(self, instance):
        return self.rest.get(f"/instances/{instance}/metadata?expand").json().get("31850")

    def unmark(self, instance):
        path = f"/instances/{instance}/metadata/31850"
        revision = self.rest.get(path).headers["ETag"]
        self.rest.delete(path, headers={"If-Match": revision}).raise_for_status()

    def study(self, instance):
        study = self.rest.get(f"/instances/{instance}/study").json()["ID"]
        return {each["ID"] for each in self.rest.get(f"/studies/{study}/instances").json()}
