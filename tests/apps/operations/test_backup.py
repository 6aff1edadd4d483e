"""Backups, and the frozen samples that every later release must still open."""

import io
import json
import lzma
import shutil
import sqlite3
import stat
import sys
import tarfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import boto3
import msgspec
import pytest
from click.testing import CliRunner
from django.db import connection
from moto.server import ThreadedMotoServer

from apps.accounts.models import OutgoingEmail
from apps.audit.keys import LOG_KEYS, VAULT_KEYS
from apps.benchmarks.admission import replace_class_list
from apps.benchmarks.services.publishing import attach_file, remove_file
from apps.benchmarks.services.releases import open_release
from apps.commands import main
from apps.operations.backup import container, tables
from apps.operations.backup.encryption import BackupFile
from apps.operations.backup.saving import save
from apps.operations.replacing_keys import replace
from emma.errors import BadInput
from tests import world
from tests.settings import PASSPHRASE

FROZEN = Path(__file__).parents[2] / "frozen"
GOES_ON = [["scored", 1.0], ["refused", None]]


def thaw(name, folder, sample="1"):
    with tarfile.open(FROZEN / f"{name}-{sample}.tar.xz") as tar:
        for member in filter(tarfile.TarInfo.isreg, tar):
            (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / member.name).write_bytes(tar.extractfile(member).read())
    return folder / name


@pytest.fixture
def backup(tmp_path):
    file = tmp_path / "frozen.backup"
    file.write_bytes(lzma.decompress((FROZEN / "backup-1.tar.xz").read_bytes()))
    return file


def succeeds(installation, *arguments):
    code, output = installation.run(*map(str, arguments))
    assert code == 0, output
    return output


def assert_is_the_frozen_one(installation, *steward_home):
    """The same boards, checkpoints and receipts, and scoring goes on."""
    installation.environment["PYTHONPATH"] = str(FROZEN.parents[1])
    process = installation.start(sys.executable, "-m", "tests.frozen.use", *steward_home)
    assert process.wait(180) == 0, process.output()
    report = json.loads(process.output().splitlines()[-1])
    assert report["state"] == json.loads((FROZEN / "state-1.json").read_text())
    assert report["then"] == {"open": GOES_ON} | ({"pets": GOES_ON} if steward_home else {})


def opened(file):
    return BackupFile(file, lambda: PASSPHRASE)


def contents(file):
    return {member.name: content.read() for member, content in container.members(opened(file))}


def rewrite(file, change):
    """As someone who knows the format would: the digest is right."""
    manifest, found = container.check(opened(file)), contents(file)
    del found[container.MANIFEST], found[container.DIGEST]
    manifest = change(manifest, found) or manifest
    with file.open("wb") as output:
        writer = container.Writer(output, manifest, PASSPHRASE)
        for name, content in found.items():
            writer.add_bytes(name, content)
        writer.finish()


def change_rows(table, change):
    def edit(manifest, found):
        name = f"tables/{table}/000000"
        batch = msgspec.msgpack.decode(zlib.decompress(found[name]))
        rows = [dict(zip(batch["columns"], row, strict=True)) for row in batch["rows"]]
        change(rows)
        batch["columns"] = list(rows[0]) if rows else batch["columns"]
        batch["rows"] = [list(row.values()) for row in rows]
        found[name] = zlib.compress(msgspec.msgpack.encode(batch))

    return edit


def test_the_frozen_database_vault_and_steward_still_open_and_score(installation, tmp_path):
    thaw("home", tmp_path)
    assert_is_the_frozen_one(installation, thaw("steward", tmp_path))


def test_backup_wipe_and_restore_change_nothing(installation, tmp_path):
    file = tmp_path / "emma.backup"
    thaw("home", tmp_path)
    succeeds(installation, "backup", file)
    for clear in (installation.home / "keys/vault").read_bytes(), b"manifest.json", b"row-17,":
        assert clear not in file.read_bytes()
    shutil.rmtree(installation.home)
    assert "entries verified" in succeeds(installation, "restore", file)
    for private in file, *filter(Path.is_file, installation.home.rglob("*")):
        assert private.suffix == ".lock" or stat.S_IMODE(private.stat().st_mode) == 0o600

    code, output = installation.run("restore", str(file))
    assert (code, "overwrites nothing" in output) == (2, True)
    assert_is_the_frozen_one(installation)


def test_the_frozen_backup_is_migrated_from_an_older_schema(installation, backup):
    def drop_times(rows):
        del rows[0]["created_at"], rows[0]["last_used_at"]

    def before_authenticators_had_times(manifest, found):
        change_rows("mfa.authenticator", drop_times)(manifest, found)
        kept = [each for each in manifest.migrations if each[0] != "mfa" or "0001" in each[1]]
        return msgspec.structs.replace(manifest, migrations=kept)

    rewrite(backup, before_authenticators_had_times)
    succeeds(installation, "restore", backup)
    assert_is_the_frozen_one(installation)


@pytest.mark.database
@pytest.mark.parametrize(
    ("table", "column", "text", "cause"),
    [
        ("accounts.team", "name", "a\0b", "a NUL"),
        ("accounts.team", "name", "a" * 1000, "1,000 characters"),
        ("benchmarks.benchmark", "label_plan", json.dumps({"classes": ["d\0g"]}), "a NUL"),
    ],
    ids=["NUL", "too long", "NUL in JSON"],
)
def test_text_that_only_sqlite_holds_is_named(db, backup, table, column, text, cause):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite takes this text")
    found = contents(backup)
    change_rows(table, lambda rows: rows[0].update({column: text}))(None, found)
    schema = tables.models_at(container.check(opened(backup)).migrations)
    place = f"{table.replace('.', '_')}, the column {column} of the row with id 1 holds {cause}"
    with pytest.raises(BadInput, match=place):
        tables.load(schema, io.BytesIO(found[f"tables/{table}/000000"]))


@pytest.mark.database
def test_a_backup_moves_sqlite_to_postgresql_and_back(empty_postgresql, installation, backup):
    installation.environment["DATABASE_URL"] = empty_postgresql
    succeeds(installation, "restore", backup)
    succeeds(installation, "backup", backup, "--replace")
    assert_is_the_frozen_one(installation)

    del installation.environment["DATABASE_URL"]
    shutil.rmtree(installation.home)
    succeeds(installation, "restore", backup)
    assert_is_the_frozen_one(installation)


@pytest.fixture
def bucket(installation):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    installation.environment |= {
        "EMMA_S3_BUCKET": "emma",
        "EMMA_S3_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    s3 = boto3.Session("test", "test", region_name="us-east-1").resource(
        "s3", endpoint_url=endpoint
    )
    yield s3.create_bucket(Bucket="emma")
    server.stop()


def test_a_bucket_takes_a_restore_scores_and_is_backed_up(installation, bucket, backup):
    before = {name: data for name, data in contents(backup).items() if name.startswith("files/")}
    succeeds(installation, "restore", backup)
    assert_is_the_frozen_one(installation)
    assert not (installation.home / "files").exists()

    succeeds(installation, "backup", backup, "--replace")
    after = {name: data for name, data in contents(backup).items() if name.startswith("files/")}
    assert before.items() < after.items()
    assert after.keys() == {f"files/{each.key}" for each in bucket.objects.all()}

    del installation.environment["EMMA_S3_BUCKET"]
    code, output = installation.run("backup", str(backup), "--replace")
    assert (code, "storage is empty" in output) == (2, True)
    assert container.check(opened(backup))


def test_a_backup_is_of_one_moment_while_others_write(
    transactional_db, own_keys, installation, tmp_path, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", "the suite's own")
    release, owl = world.sealed(per_day=None), world.person(team="Owls")
    world.register(owl, release, embargoed=True)
    release = open_release(release)
    world.submit(world.person(team="Waiting", admitted=False), release, world.predictions(20))
    replace_class_list(release.benchmark, {"a" * 64: "ada@example.org"})
    OutgoingEmail.objects.create(address="ada@example.org", encrypted="", next_try_at=None)
    replace(LOG_KEYS, id), replace(VAULT_KEYS, id)
    attach_file(release, "notes.txt", b"to be removed meanwhile")
    acts = [lambda n=n: world.submit(owl, release, world.predictions(n)) for n in range(6)]
    acts.insert(3, lambda: remove_file(release, "notes.txt"))
    done = []

    def meanwhile(stage):
        if stage == "Tables" and len(done) < len(acts):
            with ThreadPoolExecutor(1) as other:
                done.append(other.submit(acts[len(done)]).result(30))
                other.submit(lambda: connection.close())

    assert save(tmp_path / "busy.backup", PASSPHRASE, meanwhile).missing == []
    assert len(done) == len(acts)

    acts += [lambda n=n: world.submit(owl, release, world.predictions(n)) for n in range(6, 14)]
    release.benchmark.log.refresh_from_db()
    save(tmp_path / "busy.backup", PASSPHRASE, meanwhile)
    restored = json.loads(succeeds(installation, "restore", tmp_path / "busy.backup", "--json"))
    assert [log["size"] for log in restored["logs"]] == [release.benchmark.log.size]

    succeeds(installation, "backup", tmp_path / "again.backup")
    before, after = (contents(tmp_path / f"{name}.backup") for name in ("busy", "again"))
    differing = {name for name in before | after if before.get(name) != after.get(name)}
    assert differing == {container.MANIFEST, container.DIGEST}


def _with_member(name, **fields):
    def damage(whole):
        member = tarfile.TarInfo(name)
        for field, value in fields.items():
            setattr(member, field, value)
        with tarfile.open(fileobj=io.BytesIO(whole)) as tar:
            second = tar.getmembers()[1].offset
        return whole[:second] + member.tobuf() + whole[second:]

    return damage


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "not a whole"),
        (lambda whole: b"id,label\n" * 200, "not a whole"),
        (lambda whole: whole[: len(whole) // 2], "not a whole"),
        (lambda whole: whole[: whole.rindex(b"sha256\0")], "cut short"),
        (lambda whole: whole.replace(b"row-17,", b"row-71,"), "digest"),
        (lambda whole: whole.replace(b'"version":1', b'"version":9', 1), "Upgrade EMMA"),
        (_with_member("files/added"), "digest"),
        (_with_member("files/../../outside"), "no backup does"),
        (_with_member("/outside"), "no backup does"),
        (_with_member("files/link", type=tarfile.SYMTYPE, linkname=".."), "no backup does"),
    ],
)
def test_a_damaged_file_is_refused_before_anything_is_made(backup, tmp_path, damage, cause):
    backup.write_bytes(damage(backup.read_bytes()))
    environment = {"EMMA_HOME": str(tmp_path / "home"), "DJANGO_SETTINGS_MODULE": None}
    result = CliRunner().invoke(main, ["restore", str(backup)], env=environment)
    assert (result.exit_code, cause in result.output) == (2, True), result.output
    assert list(tmp_path.iterdir()) == [backup]


@pytest.mark.parametrize(
    ("damage", "passphrase", "cause"),
    [
        (bytes, "another passphrase", "passphrase is wrong"),
        (bytes, None, "Set EMMA_BACKUP_PASSPHRASE"),
        (lambda whole: whole[:50], PASSPHRASE, "cut short"),
        (lambda whole: whole[:-1], PASSPHRASE, "cut short"),
        (lambda whole: whole[: 81 + 2**16 + 17], PASSPHRASE, "cut short"),  # after a whole message
        (lambda whole: whole + b"more", PASSPHRASE, "changed"),
        (lambda whole: whole[:900] + bytes(20) + whole[920:], PASSPHRASE, "changed"),
    ],
)
def test_an_encrypted_backup_opens_only_whole_and_with_its_passphrase(
    backup, tmp_path, damage, passphrase, cause
):
    rewrite(backup, lambda *_: None)
    backup.write_bytes(damage(backup.read_bytes()))
    environment = {"EMMA_HOME": str(tmp_path / "home"), "EMMA_BACKUP_PASSPHRASE": passphrase}
    environment["DJANGO_SETTINGS_MODULE"] = None
    result = CliRunner().invoke(main, ["restore", str(backup)], env=environment)
    assert (result.exit_code, cause in result.output) == (2, True), result.output
    assert list(tmp_path.iterdir()) == [backup]


@pytest.mark.parametrize(("passphrase", "cause"), [(None, "Set EMMA_BACKUP"), ("short", "least")])
def test_no_backup_is_made_without_a_good_passphrase(tmp_path, passphrase, cause):
    environment = {"EMMA_BACKUP_PASSPHRASE": passphrase, "DJANGO_SETTINGS_MODULE": None}
    result = CliRunner().invoke(main, ["backup", str(tmp_path / "new")], env=environment)
    assert (result.exit_code, cause in result.output) == (2, True)
    assert not list(tmp_path.iterdir())


def _edit_a_score(rows):
    entry = next(row for row in rows if row["type"] == "attempt.judged")
    entry["data"] = entry["data"].replace(b'"score":0.', b'"score":0.9')


def _newer(manifest, found):
    return msgspec.structs.replace(manifest, migrations=[*manifest.migrations, ("audit", "9999")])


@pytest.mark.parametrize(
    ("change", "code", "cause"),
    [
        (change_rows("audit.entry", _edit_a_score), 1, "does not verify"),
        (change_rows("accounts.team", list.clear), 2, "do not fit"),
        (_newer, 2, "Upgrade EMMA"),
    ],
)
def test_a_false_backup_leaves_nothing_behind(installation, backup, change, code, cause):
    rewrite(backup, change)
    found, output = installation.run("restore", str(backup))
    assert (found, cause in output, "Traceback" in output) == (code, True, False), output
    assert list(installation.home.iterdir()) == []


def test_another_file_in_the_way_undoes_the_restore(installation, backup):
    last = [name for name in contents(backup) if name.startswith("files/")][-1]
    (installation.home / last).parent.mkdir(parents=True)
    (installation.home / last).write_bytes(b"mine")
    code, output = installation.run("restore", str(backup))
    assert (code, "overwrites nothing" in output) == (2, True)
    assert [each.read_bytes() for each in installation.home.rglob("*") if each.is_file()] == [
        b"mine"
    ]


def test_a_backup_needs_an_installation_and_replaces_nothing_unasked(backup, tmp_path):
    environment = {"EMMA_HOME": str(tmp_path / "typo"), "DJANGO_SETTINGS_MODULE": None}
    for file, cause in (backup, "exists"), (tmp_path / "new", "no installation"):
        result = CliRunner().invoke(main, ["backup", str(file)], env=environment)
        assert (result.exit_code, cause in result.output) == (2, True)
    assert list(tmp_path.iterdir()) == [backup]


def test_a_frozen_installation_has_its_text_encrypted_and_its_keys_replaced(installation, tmp_path):
    database, file = thaw("home", tmp_path) / "emma.sqlite3", tmp_path / "new.backup"
    with closing(sqlite3.connect(database)) as old, old:
        old.execute(
            """INSERT INTO preregistration_preregistration (uid, release_id, entrant_id, entry_id,
                version, model_name, architecture, training, model_digest, salt, content_hash,
                embargoed, created_at) VALUES (?, 1, 1, 1, 1, 'Net', ?, '', '', x'', '', 1, ?)""",
            ["a" * 32, text := "An unpublished architecture", "2027-01-01"],
        )
    assert text.encode() in database.read_bytes()
    read = "print(PreRegistration.objects.get().architecture)"
    assert text in succeeds(installation, "manage", "shell", "-c", read)
    assert not any(text.encode() in each.read_bytes() for each in installation.home.glob("emma.*"))
    succeeds(installation, "replace-key", "vault")
    succeeds(installation, "backup", file)
    shutil.rmtree(installation.home)
    succeeds(installation, "restore", file)
    assert_is_the_frozen_one(installation)
