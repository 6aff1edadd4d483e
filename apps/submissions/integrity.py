"""The uploads that the database refers to, and whether each is intact in storage."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.apps.registry import Apps
from django.core.files.storage import default_storage

from apps.audit.keys import VAULT_KEYS
from emma.custody.keys import CustodyKeys, Tampered
from emma.custody.storage import upload_path

_COLUMNS = ("uid", "release__uid", "release__custody")


class Expected(NamedTuple):
    stored_hash: str  # empty for an upload to version 0.1.0
    custody: str

    def matches(self, name: str, file: Any) -> bool:
        if hashlib.file_digest(file, "sha256").hexdigest() == self.stored_hash:
            return True
        if self.custody != "operator":
            return not self.stored_hash  # only its co-steward can tell, who has a copy of their own
        file.seek(0)
        try:  # it may just have been encrypted under a new vault key
            CustodyKeys(VAULT_KEYS.all).receive(name, file.read())
        except Tampered:
            return False
        return True

    def is_stored(self, name: str) -> bool:
        try:
            with default_storage.open(name) as file:
                return self.matches(name, file)
        except FileNotFoundError:
            return False


def uploads_named(schema: Apps) -> Iterator[tuple[str, Expected]]:
    """Yield the storage path and expected hash of each upload that the database refers to.

    `schema` may be an earlier version's models. Carried-over attempts need no upload, and nor do
    those that failed with no verdict.
    """
    [attempt] = [model for model in schema.get_models() if model.__name__ == "Attempt"]
    carried = schema.get_model("stewardship", "CarryOver").objects.values("attempt")
    needed = attempt._default_manager.exclude(status="failed", judged_entry=None)
    hashed = ["stored_hash"] if hasattr(attempt, "stored_hash") else []
    for row in needed.exclude(pk__in=carried).values(*_COLUMNS, *hashed).iterator():
        name = upload_path(str(row["release__uid"]), str(row["uid"]))
        yield name, Expected(row.get("stored_hash", ""), row["release__custody"])
