"""Replaces the log key or the vault key, while the server runs.

The new key is first appended to the stored list of keys. That list reads both old and new data, so
a crash loses nothing, and the next run finishes the work with the same key.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.db import transaction

from apps.accounts import outbox
from apps.accounts.adapter import two_factor_cipher
from apps.accounts.models import OutgoingEmail
from apps.audit import services as audit
from apps.audit.encrypted import store_again
from apps.audit.keys import LOG_KEYS, KeyList, as_text
from apps.audit.models import Log
from apps.benchmarks.custody import embedded, files
from apps.benchmarks.models import Custody, Identity, Release
from apps.benchmarks.writing import revise
from apps.operations import boot
from apps.operations.backup.saving import stored_names
from apps.operations.models import KeyFingerprint
from apps.preregistration.models import PreRegistration, SignOff
from apps.submissions.models import Attempt
from emma.custody.storage import upload_path
from emma.disk import replacing
from emma.errors import BadInput
from emma.home import locked
from emma.secret import new_secret

Advance = Callable[[str], object]


def is_unfinished(kind: KeyList) -> bool:
    keys = kind.all()
    finished = KeyFingerprint.objects.filter(pk=_mark(kind), digest=boot.fingerprint(keys))
    return len(keys) > 1 and not finished.exists()


def replace(kind: KeyList, advance: Advance) -> None:
    with locked("replacing-keys"):
        if not is_unfinished(kind):
            _add_key(kind)
        boot.check_keys()
        if kind is LOG_KEYS:
            _hand_over_logs(advance)
        else:
            _encrypt_files(advance)
            _encrypt_rows(advance)
            # A write that began just before the new key came has ended by now.
            _encrypt_files(advance)
        done = {"digest": boot.fingerprint(kind.all())}
        KeyFingerprint.objects.update_or_create(pk=_mark(kind), defaults=done)
    boot.forget_old_rows()


def _mark(kind: KeyList) -> str:
    return f"{kind.variable} replaced"


def _add_key(kind: KeyList) -> None:
    if os.environ.get(kind.variable):
        raise BadInput(
            f"{kind.variable} comes from the environment, which this command cannot change. Stop "
            "every process. Add a comma and a new key (`openssl rand -hex 32`) to the end of that "
            "variable on every host. Start them, and run this again."
        )
    with replacing(kind.file) as file:
        file.write(as_text([*kind.all(), new_secret()]).encode())


def _hand_over_logs(advance: Advance) -> None:
    for pk in list(Log.objects.values_list("pk", flat=True)):
        with transaction.atomic():
            audit.hand_over(audit.lock(pk))
            revise(pk)
        advance("Logs")


def _encrypt_files(advance: Advance) -> None:
    """Encrypt the files of the server's custodian again, under the newest vault key.

    A custodian rewrites a file only with the same content, so no concurrent write can be lost.
    """
    theirs = Release.objects.filter(custody=Custody.STEWARD).values_list("uid", flat=True)
    not_ours = ("public/", *(f"custody/{uid}/" for uid in theirs))
    for name in stored_names(""):
        if name.startswith(not_ours):
            continue
        with suppress(FileNotFoundError):  # removed since the listing
            if blob := embedded().keys.encrypt_again(name, files.read(name)):
                files.write(name, blob)
                release, attempt = name.split("/")[1], name.rpartition("/")[2]
                if name == upload_path(release, attempt):
                    digest = hashlib.sha256(blob).hexdigest()
                    Attempt.objects.filter(uid=attempt).update(stored_hash=digest)
        advance("Files")


def _encrypt_rows(advance: Advance) -> None:
    for release in Release.objects.filter(custody=Custody.OPERATOR):
        store = embedded().release_store(str(release.uid))
        for pk in list(release.attempts.values_list("pk", flat=True)):
            row = Attempt.objects.filter(pk=pk)
            for uid, old in list(row.values_list("uid", "sketch")):
                if sketch := store.encrypt_again(str(uid), bytes(old)):
                    row.filter(sketch=old).update(sketch=sketch)
            advance("Attempts")
    for email in OutgoingEmail.objects.exclude(encrypted=""):
        with suppress(InvalidToken):
            text = outbox.cipher().rotate(email.encrypted).decode()
            OutgoingEmail.objects.filter(pk=email.pk).exclude(encrypted="").update(encrypted=text)
    for pk in list(Authenticator.objects.values_list("pk", flat=True)):
        with transaction.atomic():  # or a recovery code that is used meanwhile would come back
            for each in Authenticator.objects.select_for_update().filter(pk=pk):
                each.data |= _two_factor_secrets(each.data)
                each.save(update_fields=["data"])
    store_again(PreRegistration)
    store_again(SignOff)
    store_again(Identity)


def _two_factor_secrets(data: dict[str, Any]) -> dict[str, str]:
    names = data.keys() & {"secret", "seed"}  # of an app's codes, and of recovery codes
    return {name: two_factor_cipher().rotate(data[name]).decode() for name in names}
