import json
import logging
import stat
import sys
from datetime import datetime, timedelta, timezone

import pytest
from django import forms
from django.core.files.base import ContentFile
from django.core.management import call_command
from django.core.paginator import Paginator
from django.db import OperationalError, connection
from django.template import RequestContext, Template

from emma.formats.limits import MAX_UPLOAD_BYTES
from emma_site.celery import SCHEDULE, app
from emma_site.logs import JsonFormatter
from emma_site.middleware import check_request
from emma_site.storage import PrivateFolder

SECRET = "Zx9-_" + "k" * 38


@pytest.mark.parametrize(
    "text",
    [
        f"Bearer emma_{SECRET}",
        f"Not Found: /teams/join/{SECRET}/",
        f"Not Found: /teams/join/{SECRET}.",
        f"Forbidden: /setup/IiI:1xjuWM:{SECRET}/",
        f"/accounts/confirm-email/MQ%3A1x%3A{SECRET}",
        f"/accounts/login/?next=%2Fteams%2Fjoin%2F{SECRET}%2F",
        f"Cannot reach postgres://emma:{SECRET}@db/emma",
    ],
)
def test_logs_hide_secrets(text):
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "%s\n", (text,), sys.exc_info())
    line = JsonFormatter().format(record)
    assert "kkkk" not in line
    assert "\n" not in line
    assert __file__ in json.loads(line)["traceback"]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "192.0.2.1, 192.0.2.2", "192.0.2.2"),
        (2, "192.0.2.1, 2001:db8::1, 192.0.2.3", "2001:db8::1"),
        (2, "192.0.2.1", "127.0.0.1"),
        (1, "unknown", "127.0.0.1"),
    ],
)
def test_only_trusted_proxies_name_the_client(rf, settings, proxies, forwarded, expected):
    settings.EMMA_PROXY_COUNT = proxies
    request = rf.get("/", headers={"X-Forwarded-For": forwarded})
    assert check_request(lambda request: request.META["REMOTE_ADDR"])(request) == expected


@pytest.mark.parametrize("path", ["/accounts/login/", "/api/v1/schema/"])
def test_an_oversized_request_is_refused_unread(client, path):
    response = client.post(path, CONTENT_LENGTH=str(MAX_UPLOAD_BYTES + 10**7))
    assert response.status_code == 413
    assert "at most" in response.text


def test_the_largest_file_gets_through(rf):
    request = rf.post("/", CONTENT_LENGTH=str(MAX_UPLOAD_BYTES + 10**6))
    assert check_request(lambda request: "handled")(request) == "handled"


@pytest.mark.parametrize("path", ["/admin/", "/files/x", "/teams/join/%00/", "/teams/?q=%00"])
def test_there_is_no_such_page(client, path):
    assert client.get(path).status_code == 404


def test_an_unknown_api_path_answers_in_json(client):
    assert client.get("/api/v1/nothing/").json()["reason"] == "not_found"


def test_a_server_without_its_database_is_alive_but_not_ready(client, db):
    def fail(*_):
        raise OperationalError

    assert client.get("/readyz").status_code == 200
    with connection.execute_wrapper(fail):
        assert [client.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    class FullDisk(ContentFile):
        def chunks(self):
            yield b"half"
            raise OSError("No space left on device")

    storage = PrivateFolder(tmp_path)
    assert [storage.save("a/b", ContentFile(text)) for text in (b"1", b"2")] == ["a/b", "a/b"]
    with pytest.raises(OSError, match="No space"):
        storage.save("a/b", FullDisk(b""))
    (file,) = (tmp_path / "a").iterdir()
    assert (file.read_bytes(), stat.S_IMODE(file.stat().st_mode)) == (b"2", 0o600)


def test_every_scheduled_task_exists():
    app.loader.import_default_modules()
    assert set(SCHEDULE) <= set(app.tasks)


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)


def test_components_keep_text_as_text(rf):
    text = '"><b>'
    form = forms.Form({})
    form.fields["x"] = forms.CharField(label=text, help_text=text)
    form.add_error(None, text)
    source = "{{ form }}{% stat x x x %}{% tab x x %}{% hash x %}{% table x %}{{ x }}{% endtable %}"
    assert "<b>" not in Template(source).render(
        RequestContext(rf.get("/"), {"x": text, "form": form})
    )


def test_a_moment_reads_in_utc_without_a_script(rf):
    anywhere_on_earth = datetime(2030, 1, 1, 23, 59, tzinfo=timezone(timedelta(hours=-12)))
    context = RequestContext(rf.get("/"), {"when": anywhere_on_earth})
    assert ">2030-01-02 11:59 UTC<" in Template("{% moment when %}").render(context)


def test_paging_keeps_the_search(rf):
    context = RequestContext(rf.get("/?q=net&page=2"), {"page": Paginator(range(9), 3).page(2)})
    assert 'href="?q=net&amp;page=3"' in Template("{% pagination page %}").render(context)


def test_an_upload_without_the_final_slash_stays_an_upload(client, db):
    response = client.post("/api/v1/benchmarks/pets/submissions")
    assert (response.status_code, response.url) == (308, "/api/v1/benchmarks/pets/submissions/")
