import json
import subprocess
import sys

import msgspec
import pytest
from click.testing import CliRunner

from apps.commands import main
from apps.leaderboard.models import LeaderboardRow
from emma.ledger.digests import Opening
from emma.ledger.events.attempts import AttemptJudged
from tests import world
from tests.honest_log import LOG_KEY, SALT, STEWARD_KEY, contest, figure
from tests.local_servers import serving
from tests.misreads import with_two_columns

EXPORT_PATH = "/api/v1/benchmarks/digits/audit/export/"


def verify(*arguments, **environment):
    return CliRunner().invoke(main, ["verify", *map(str, arguments)], env=environment)


@pytest.fixture
def export(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(contest().export())
    return path


@pytest.fixture
def receipt(tmp_path):
    path = tmp_path / "receipt.json"
    path.write_bytes(msgspec.json.encode(contest().receipt(12)))
    return path


def test_keys_that_were_not_pinned_are_printed_and_said_to_be_so(export):
    result = verify(export)
    assert result.exit_code == 0
    assert f"steward key (NOT PINNED): {STEWARD_KEY.public}" in result.stdout
    printed = result.stdout.split("Log key (NOT PINNED): ")[1].split()[0]
    pinned = verify(export, "--key", printed, "--steward-key", STEWARD_KEY.public)
    assert pinned.exit_code == 0
    assert "not pinned" not in pinned.stdout.lower()


def test_json_says_what_was_verified(export, receipt):
    report = json.loads(verify(export, "--since", receipt, "--json").stdout)
    assert (report["verified"], report["pinned"], report["extends"]) == (True, False, [25])
    report = json.loads(verify(receipt, "--key", LOG_KEY.public, "--json").stdout)
    assert (report["kind"], report["pinned"], report["entry"]["index"]) == ("receipt", True, 12)
    assert "entry 12 (attempt.accepted" in verify(receipt).stdout


def test_a_doctored_log_exits_1_and_names_the_entry(export):
    log = contest()
    log.edit(index := log.find(AttemptJudged)[0], figure=figure(0.99))
    export.write_bytes(log.export())
    result = verify(export, "--json")
    assert (result.exit_code, json.loads(result.stdout)["entry"]) == (1, index)
    assert f"Not verified. Entry {index}" in result.stderr


def test_bad_input_exits_2_with_its_cause(export, receipt, tmp_path):
    for arguments, cause in (
        ([__file__], "neither an export"),
        ([tmp_path], "cannot be read"),
        ([tmp_path / "absent"], "No such file"),
        ([export, "--key", ""], "not a public key"),
        ([export, "--stamp-root", export], "no certificate"),
        ([receipt, "--since", export], "Verify a current export"),
    ):
        result = verify(*arguments)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize(
    "path", [EXPORT_PATH, "/benchmarks/digits/?page=2", "/api/v1/benchmarks/digits"]
)
def test_a_private_log_is_fetched_by_any_of_its_addresses_with_a_token(export, path):
    def answer(path, headers, body):
        allowed = path == EXPORT_PATH and headers["Authorization"] == "Bearer t0ken"
        return (200, {}, export.read_bytes()) if allowed else (404, {}, b"")

    with serving(answer) as url:
        assert verify(url + path, EMMA_SERVER=url, EMMA_TOKEN="t0ken").exit_code == 0
        refused = verify(url + path)
    assert refused.exit_code == 2
    assert "EMMA_TOKEN" in refused.stderr


def test_the_token_goes_neither_to_a_public_log_nor_through_a_redirect(export):
    seen = []

    def public(path, headers, body):
        seen.append(headers["Authorization"])
        return 200, {}, export.read_bytes()

    def private(path, headers, body):
        return (302, {"Location": elsewhere}, b"") if headers["Authorization"] else (401, {}, b"")

    with serving(public) as elsewhere, serving(private) as url:
        assert (
            verify(elsewhere + EXPORT_PATH, EMMA_SERVER=elsewhere, EMMA_TOKEN="t0ken").exit_code
            == 0
        )
        assert verify(url + EXPORT_PATH, EMMA_SERVER=url, EMMA_TOKEN="t0ken").exit_code == 0
    assert seen == [None, None]


def test_verifying_needs_no_django_and_no_home(export, tmp_path):
    script = "import sys; sys.modules['django'] = None; from apps.commands import main; main()"
    home = tmp_path / "home"
    command = [sys.executable, "-c", script, "verify", export]
    done = subprocess.run(command, env={"EMMA_HOME": home}, capture_output=True)
    assert (done.returncode, home.exists()) == (0, False), done.stderr


def test_a_served_benchmark_verifies_until_its_database_is_edited(live_server):
    release, page = world.opened(), f"{live_server.url}/benchmarks/pets/"
    for team in ("Ünë", "two"):
        user = world.person(team=team)
        for attempt in range(2):
            world.submit(user, release, world.predictions(f"{team}{attempt}"))
    assert "scored: 4" in verify(page).stdout
    world.close(release)
    assert verify(f"{page}log/").exit_code == 0
    row = LeaderboardRow.objects.filter(kind="test").first()
    row.disclosed["score"] += 0.1
    row.save()
    result = verify(page)
    assert (result.exit_code, "but entry" in result.stderr) == (1, True)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def receipt_of(attempt, of="upload"):
    address = f"/api/v1/submissions/{attempt.uid}/receipt/?of={of}"
    return world.api(attempt.sender).get(address).content


@pytest.mark.django_db
def test_a_receipt_names_its_predictions_in_any_form_and_no_others(saved, client):
    sent = world.predictions(0)
    attempt = world.submit(world.person(team="Owls"), world.opened(), sent)
    receipt, file = saved("receipt.json", receipt_of(attempt)), saved("sent.csv", sent)
    published = client.get("/benchmarks/pets/releases/1/files/sample.csv").getvalue()
    sample = saved("sample.csv", published)

    def backwards(content):
        header, *rows = content.splitlines()
        return b"\r\n".join([header, *reversed(rows)])

    for same in file, saved("excel.csv", backwards(sent).replace(b",", b";")):
        assert (
            "The file is the upload" in verify(receipt, "--file", same, "--sample", sample).stdout
        )
    result = verify(receipt, "--file", saved("other.csv", world.probe(0)), "--sample", sample)
    assert (result.exit_code, "not the one" in result.stderr) == (1, True)
    for arguments, cause in (
        ([receipt], "--sample"),
        ([receipt, "--sample", saved("turned.csv", backwards(published))], "not the sample file"),
        ([saved("verdict.json", receipt_of(attempt, "verdict"))], "receipt for an upload"),
    ):
        result = verify(*arguments, "--file", file)
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_a_receipt_names_a_model_by_its_bytes(saved):
    log = contest()
    model = log.records[12].event.attempt.encode()
    receipt = saved("receipt.json", msgspec.json.encode(log.receipt(12, [Opening("digest", SALT)])))
    report = json.loads(verify(receipt, "--file", saved("model.onnx", model), "--json").stdout)
    assert report["file_matches"]
    assert verify(receipt, "--file", saved("other.onnx", model + b" ")).exit_code == 1


@pytest.mark.django_db
def test_a_receipt_is_checked_against_the_column_that_is_named(saved, client):
    attempt = world.submit(world.person(team="Owls"), world.opened(), world.predictions(0, 1))
    published = client.get("/benchmarks/pets/releases/1/files/sample.csv").getvalue()
    command = [saved("receipt.json", receipt_of(attempt)), "--sample", saved("s.csv", published)]
    command += ["--file", saved("two.csv", with_two_columns())]
    assert "--prediction-column" in verify(*command).stderr
    assert "The file is the upload" in verify(*command, "--prediction-column", "mine").stdout
    assert verify(*command, "--prediction-column", "<b>other</b>").exit_code == 1
