import pytest

from octdr.errors import SettingsError
from octdr.service.settings import Settings


def test_the_default_is_loopback():
    assert Settings.load().host == "127.0.0.1"


@pytest.mark.parametrize("host", ["127.0.0.2", "::1", "localhost"])
def test_loopback_needs_no_keys(host):
    assert Settings.load(host=host).api_keys == ()


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "localhost.example.org"])
def test_any_other_address_needs_keys_or_a_gateway(host):
    with pytest.raises(SettingsError, match="OCTDR_API_KEYS"):
        Settings.load(host=host, api_keys=" , ")
    assert Settings.load(host=host, api_keys="key").host == host
    assert Settings.load(host=host, gateway_authenticates=True).host == host


def test_an_option_overrides_its_variable(monkeypatch):
    monkeypatch.setenv("OCTDR_PORT", "8001")
    assert Settings.load(port=None).port == 8001
    assert Settings.load(port=8002).port == 8002


def test_a_bad_value_is_named(monkeypatch):
    monkeypatch.setenv("OCTDR_JOB_TIMEOUT", "0")
    with pytest.raises(SettingsError, match=r"OCTDR_JOB_TIMEOUT: .*greater than 0"):
        Settings.load()


def test_keys_stay_out_of_the_repr():
    assert "hunter2" not in repr(Settings.load(api_keys="hunter2"))
