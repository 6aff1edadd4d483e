"""Connects the server's own custodian to Django's storage and to the installation's key."""

from functools import cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from apps.audit.keys import VAULT_KEYS
from apps.benchmarks.models import Release
from emma.custody.custodian import Custodian
from emma.custody.held import HeldRelease


class Files:
    """Django's default storage, a private folder or a bucket, as a custodian's `Store`."""

    def read(self, name: str) -> bytes:
        with default_storage.open(name) as file:
            content: bytes = file.read()
        return content

    def write(self, name: str, content: bytes) -> None:
        default_storage.save(name, ContentFile(content))


files = Files()


@cache
def embedded() -> Custodian:
    return Custodian(VAULT_KEYS.all, files)


def held(release: Release) -> HeldRelease:
    """Load a release that is under operator custody, so that it can be scored."""
    return embedded().hold(release.seal)


def public_name(release: Release, name: str) -> str:
    return f"public/{release.uid}/{name}"
