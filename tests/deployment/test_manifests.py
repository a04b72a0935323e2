"""What schema validators cannot see: that the files agree with each other and with the server."""

import re
from pathlib import Path

import pytest
import yaml

from octdr.errors import SettingsError
from octdr.reading.limits import MAX_UPLOAD_BYTES
from octdr.service.server import Settings

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["octdr"]
FILES = {p.name: yaml.safe_load(p.read_text()) for p in (ROOT / "docker/kubernetes").glob("*.yaml")}
KINDS = {document["kind"]: document for document in FILES.values()}
TEMPLATE = KINDS["Deployment"]["spec"]["template"]
POD = TEMPLATE["spec"]
(CONTAINER,) = POD["containers"]


def test_the_image_does_not_start_without_keys(monkeypatch):
    for name, value in re.findall(r"^ +(OCTDR_\w+)=(\S+)", DOCKERFILE, re.MULTILINE):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("OCTDR_API_KEYS", KINDS["Secret"]["stringData"]["api-keys"])
    with pytest.raises(SettingsError, match="OCTDR_API_KEYS"):
        Settings.load()


def test_the_build_is_sent_everything_that_it_copies():
    allowed = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    copies = re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.MULTILINE)
    assert {source for sources in copies for source in sources.split()} == allowed
    assert [source for source in allowed if not (ROOT / source).exists()] == []


def test_nothing_runs_as_root_or_can_write():
    user = POD["securityContext"]["runAsUser"]
    assert user > 0
    assert f"\nUSER {user}:" in DOCKERFILE
    assert CONTAINER["securityContext"]["readOnlyRootFilesystem"]
    assert COMPOSE["read_only"]


def test_the_pods_are_selected_and_reached():
    labels = TEMPLATE["metadata"]["labels"]
    assert KINDS["Service"]["spec"]["selector"] == labels
    assert KINDS["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    (port,) = CONTAINER["ports"]
    assert KINDS["Service"]["spec"]["ports"][0]["targetPort"] == port["name"]
    assert f"OCTDR_PORT={port['containerPort']}\n" in DOCKERFILE
    assert POD["enableServiceLinks"] is False


def test_the_keys_come_from_the_secret_which_applying_leaves_alone():
    (variable,) = CONTAINER["env"]
    reference = variable["valueFrom"]["secretKeyRef"]
    assert variable["name"] == "OCTDR_API_KEYS"
    assert reference["name"] == KINDS["Secret"]["metadata"]["name"]
    assert reference["key"] in KINDS["Secret"]["stringData"]
    applied = {FILES[name]["kind"] for name in KINDS["Kustomization"]["resources"]}
    assert applied == set(KINDS) - {"Secret", "Kustomization"}


def test_a_stopping_server_has_time_for_its_longest_job():
    longest = Settings().job_timeout
    assert POD["terminationGracePeriodSeconds"] > longest
    assert int(COMPOSE["stop_grace_period"].removesuffix("s")) > longest


def test_the_default_limits_fit_the_default_memory():
    limits, settings = CONTAINER["resources"]["limits"], Settings()
    assert (COMPOSE["cpus"], COMPOSE["mem_limit"]) == ("${OCTDR_CPUS:-2}", "${OCTDR_MEMORY:-4g}")
    assert limits == {"cpu": "2", "memory": "4Gi"}
    server_and_libraries = 256 * 2**20
    assert settings.queue_bytes + 2 * settings.worker_bytes + server_and_libraries <= 4 * 2**30
    assert settings.queue_bytes > MAX_UPLOAD_BYTES
