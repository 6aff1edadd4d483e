"""Replacing the vault key and the log key, and the text that the vault key protects."""

import json
from io import BytesIO

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from allauth.mfa.utils import decrypt
from cryptography.fernet import InvalidToken
from django.db import connection

from apps.accounts import outbox
from apps.accounts.models import OutgoingEmail
from apps.audit import selectors as audit
from apps.audit.keys import LOG_KEYS, VAULT_KEYS
from apps.benchmarks.admission import identity_of
from apps.benchmarks.custody import embedded, files
from apps.benchmarks.services.releases import open_release
from apps.leaderboard.selectors import exported_rows
from apps.operations import boot
from apps.operations.backup.saving import stored_names
from apps.operations.replacing_keys import is_unfinished, replace
from apps.preregistration.models import PreRegistration
from emma.custody.keys import CustodyKeys, Tampered
from emma.errors import BadInput, Unverified
from emma.ledger import checkpoints, export, handovers
from emma.ledger.files import verify_file
from emma.ledger.report import Pins
from emma.ledger.signing import SigningKey
from tests import world

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("own_keys")]


class Crash(Exception):
    pass


def crash_after(steps):
    left = iter(range(steps))

    def advance(stage):
        if next(left, None) is None:
            raise Crash

    return advance


def exported(release):
    benchmark = world.fresh(release).benchmark
    return b"".join(audit.export(benchmark.log, lambda: exported_rows(benchmark)))


def verify(content, **pins):
    return verify_file(BytesIO(content), Pins(**pins))


def stored_text():
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM preregistration_preregistration, preregistration_signoff")
        return str(cursor.fetchall())


def test_the_old_vault_key_opens_nothing_and_the_benchmark_goes_on(monkeypatch):
    steward, owl = world.person(), world.person(team="Owls")
    release = world.sealed(steward=steward)
    world.approve(world.register(owl, release, architecture="Secret", embargoed=True), steward)
    assert "Secret" not in stored_text()
    release = open_release(release)
    world.submit(owl, release, world.predictions(0))
    TOTP.activate(owl, "SECRET")
    codes = RecoveryCodes.activate(owl).get_unused_codes()
    outbox.add("ada@example.org", "Subject", "A link")
    old, old_cipher = VAULT_KEYS.newest(), outbox.cipher()
    identity = identity_of(release.benchmark, "ada@example.org")

    with pytest.raises(Crash):
        replace(VAULT_KEYS, crash_after(1))
    assert is_unfinished(VAULT_KEYS)
    assert world.submit(owl, release, world.predictions(1)).status == "scored"
    replace(VAULT_KEYS, id)
    assert (len(VAULT_KEYS.all()), is_unfinished(VAULT_KEYS)) == (2, False)
    assert world.submit(owl, release, world.predictions(2)).status == "scored"

    folder, thief = f"custody/{release.uid}/", CustodyKeys(old)
    blobs = {name: files.read(name) for name in stored_names(folder)}
    blobs |= {f"{folder}{each.uid}": bytes(each.sketch) for each in release.attempts.all()}
    assert len(blobs) >= 7
    for name, blob in blobs.items():
        for attempt in thief.decrypt, thief.receive:
            with pytest.raises(Tampered):
                attempt(name, blob)
    email = OutgoingEmail.objects.get(address="ada@example.org")
    with pytest.raises(InvalidToken):
        old_cipher.decrypt(email.encrypted)
    with monkeypatch.context() as patch:
        patch.setattr(type(VAULT_KEYS), "all", lambda _, new=VAULT_KEYS.newest(): [new])  # noqa: B008
        assert PreRegistration.objects.get().architecture == "Secret"
        assert decrypt(Authenticator.objects.get(type="totp").data["secret"]) == "SECRET"
        assert Authenticator.objects.get(type="recovery_codes").wrap().get_unused_codes() == codes
        assert b"A link" in outbox.cipher().decrypt(email.encrypted)

    embedded.cache_clear()
    assert world.submit(owl, release, world.probe(0)).status == "refused"
    assert identity_of(release.benchmark, "ada@example.org") == identity
    assert world.close(release).is_closed
    assert verify(exported(release)).counts["scored"] == 3
    assert world.sealed("next").seal.signing_key != release.seal.signing_key


def test_a_verifier_follows_the_log_key_from_any_pin():
    release, other = world.opened(), world.opened("other")
    entry = world.submit(world.person(team="Owls"), release, world.predictions(0)).accepted_entry
    receipts = [audit.receipt(entry)]
    with pytest.raises(Crash):
        replace(LOG_KEYS, crash_after(0))
    assert verify(exported(release)).log_key[-44:] != verify(exported(other)).log_key[-44:]
    for _ in range(2):
        replace(LOG_KEYS, id)
        receipts.append(audit.receipt(entry))
    keys = [SigningKey(each).public for each in LOG_KEYS.all()]
    assert [checkpoints.public_key(each["key"]) for each in receipts] == keys

    since = tuple(each["checkpoint"] for each in receipts)
    for key in keys:
        report = verify(exported(release), log_key=key, since=since)
        assert (len(report.extends), str(report.notices).count("handed over")) == (3, 2)
    for receipt in receipts:
        assert verify(json.dumps(receipt).encode(), log_key=keys[0]).pinned
    assert checkpoints.public_key(verify(exported(world.opened("new"))).log_key) == keys[-1]
    assert "handed over" in world.api().get("/benchmarks/pets/log/").text


def test_a_replaced_key_or_a_stranger_cannot_speak_for_the_log():
    release = world.opened()
    old, stranger = SigningKey(LOG_KEYS.newest()), SigningKey(bytes(32))
    replace(LOG_KEYS, id)
    log = world.fresh(release).benchmark.log
    head, entries = audit.tree_head(log), audit.entries(log)
    with pytest.raises(Unverified, match="not signed by the log's key"):
        verify(exported(release), since=(checkpoints.sign(head, old),))
    made_up = handovers.sign(log.origin, log.size - 1, stranger, stranger.public)
    made_up = type(made_up)(log.origin, made_up.index, old.public, made_up.new, made_up.signature)
    for key, chain, cause in (old, (), "different log keys"), (stranger, (made_up,), "old key"):
        forged = export.write(key, checkpoints.sign(head, key), entries, handovers=chain)
        with pytest.raises(Unverified, match=cause):
            verify(b"".join(forged), log_key=old.public)


def test_a_key_from_the_environment_is_replaced_there(monkeypatch):
    old = VAULT_KEYS.newest().hex()
    monkeypatch.setenv("EMMA_VAULT_KEY", old)
    with pytest.raises(BadInput, match="Add a comma and a new key"):
        replace(VAULT_KEYS, id)
    monkeypatch.setenv("EMMA_VAULT_KEY", f"{old},{'5' * 64}")
    replace(VAULT_KEYS, id)
    assert not is_unfinished(VAULT_KEYS)
    monkeypatch.setenv("EMMA_VAULT_KEY", old)
    with pytest.raises(BadInput, match="another EMMA_VAULT_KEY"):
        boot.check_keys()
