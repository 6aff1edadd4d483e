"""Encrypts an attempt's upload and writes it to storage."""

import hashlib
from functools import partial
from typing import IO

from apps.benchmarks.custody import embedded, files
from apps.benchmarks.models import Custody, Release
from apps.submissions.models import Attempt
from apps.submissions.validation import Content
from emma.custody.compression import MOST_BYTES, compress
from emma.custody.storage import Upload, encrypt_upload, upload_path

STORED_FIELDS = ("stored_bytes", "stored_hash", "has_original")
_LARGEST_ORIGINAL = 20 * 10**6


def store(release: Release, attempt: Attempt, content: Content, file: IO[bytes]) -> str:
    """Encrypt an upload to its custodian, and fill in `STORED_FIELDS`. Return its name."""
    original = _original(release, content, file)
    upload = Upload(bytes(attempt.salt), content.compressed, original, is_compressed=True)
    key = embedded().keys.encryption_key if release.custody == Custody.OPERATOR else ""
    encrypted = encrypt_upload(upload, release.seal, str(attempt.uid), key)
    files.write(name := upload_path(str(release.uid), str(attempt.uid)), encrypted)
    attempt.stored_bytes = len(encrypted)
    attempt.stored_hash = hashlib.sha256(encrypted).hexdigest()
    attempt.has_original = bool(original) or release.takes_models
    return name


def _original(release: Release, content: Content, file: IO[bytes]) -> bytes:
    """Return the file as it was sent, compressed, or b"" if it is not to be kept.

    A predictions file is kept if the organiser is to get the final entries or, under operator
    custody, if it takes little room.
    """
    is_promised = release.terms.shares_entries  # any attempt may become the final entry
    if release.takes_models or not (is_promised or release.custody == Custody.OPERATOR):
        return b""
    file.seek(0)
    most = min(250_000 + 8 * content.size, _LARGEST_ORIGINAL)
    return compress(iter(partial(file.read, 2**20), b""), MOST_BYTES if is_promised else most)
