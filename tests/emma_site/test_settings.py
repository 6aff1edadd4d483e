import os
import runpy

import pytest
from django.core.exceptions import ImproperlyConfigured

from apps.accounts import outbox
from tests import world

PUBLIC = "https://emma.example.org"


@pytest.fixture
def settings_from(monkeypatch):
    def read(module, **environment):
        monkeypatch.setattr(os, "environ", os.environ | environment)
        address = environment.get("EMMA_URL", "http://127.0.0.1:8000")
        monkeypatch.setattr("emma_site.settings.core.EMMA_URL", address)
        monkeypatch.setattr("emma_site.settings.core.INSTALLED_APPS", [])
        return runpy.run_path(f"emma_site/settings/{module}.py")

    return read


@pytest.mark.parametrize("secret", ["$HOME", "$unset", "$$x"])
def test_a_secret_is_taken_literally(settings_from, secret):
    given = dict.fromkeys(["SECRET_KEY", "EMMA_METRICS_TOKEN", "EMMA_OIDC_CLIENT_SECRET"], secret)
    found = settings_from("security", EMMA_OIDC_URL=PUBLIC, EMMA_OIDC_CLIENT_ID="emma", **given)
    (provider,) = found["SOCIALACCOUNT_PROVIDERS"]["openid_connect"]["APPS"]
    assert found["SECRET_KEY"] == found["EMMA_METRICS_TOKEN"] == provider["secret"] == secret


@pytest.mark.parametrize(
    "variable", ["EMMA_VAULT_KEY", "EMMA_PROXY_COUNT", "EMMA_HSTS_PRELOAD", "EMMA_TRANSFER_TIMEOUT"]
)
def test_a_bad_value_is_named_and_not_printed(settings_from, variable):
    with pytest.raises(ImproperlyConfigured, match=variable) as refusal:
        settings_from("security", **{variable: "$hunter2"})
    assert "hunter2" not in str(refusal.value)


def test_hsts_binds_other_sites_only_if_the_host_says_so(settings_from):
    def hsts(**environment):
        found = settings_from("security", EMMA_URL=PUBLIC, **environment)
        return [found[f"SECURE_HSTS_{name}"] for name in ("INCLUDE_SUBDOMAINS", "PRELOAD")]

    assert hsts() == [False, False]
    assert hsts(EMMA_HSTS_SUBDOMAINS="true") == [True, False]
    assert hsts(EMMA_HSTS_SUBDOMAINS="1", EMMA_HSTS_PRELOAD="True") == [True, True]


@pytest.mark.parametrize(
    ("address", "printed"),
    [("http://localhost:8000", True), (PUBLIC, False), ("http://192.0.2.1:8000", False)],
)
def test_with_no_mail_server_only_a_local_site_prints_reset_links(
    settings_from, settings, client, db, capsys, caplog, address, printed
):
    found = settings_from("backends", EMMA_URL=address)
    for name in "EMAIL_BACKEND", "EMMA_SENDS_EMAIL":
        setattr(settings, name, found[name])
    client.post("/accounts/password/reset/", {"email": world.person().email})
    outbox.send_due()
    assert ("/reset/key/" in "".join(capsys.readouterr()) + caplog.text) == printed
    assert outbox.is_held_up() != printed
