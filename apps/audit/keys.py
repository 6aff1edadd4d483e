"""The installation's log keys and vault keys. Each list only grows, and its last key is in use.

They are read each time that they are needed, so that a running server follows a replacement.
"""

import os
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings

from emma.home import parse_keys
from emma.secret import derive


@dataclass(frozen=True)
class KeyList:
    name: str

    @property
    def variable(self) -> str:
        return f"EMMA_{self.name.upper()}_KEY"

    @property
    def file(self) -> Path:
        return Path(settings.EMMA_HOME, "keys", self.name)

    def all(self) -> list[bytes]:
        """Return every key in this list, replaced ones included, oldest first."""
        text = os.environ.get(self.variable) or self.file.read_bytes().decode()
        # The first key never changes, and the settings have read it already.
        return [getattr(settings, self.variable), *parse_keys(text)[1:]]

    def newest(self) -> bytes:
        return self.all()[-1]


LOG_KEYS, VAULT_KEYS = KeyList("log"), KeyList("vault")


def as_text(keys: list[bytes]) -> str:
    return ",".join(key.hex() for key in keys)


def cipher(purpose: str) -> MultiFernet:
    """Return the cipher for text in the database.

    It encrypts under the newest vault key, and decrypts under any.
    """
    keys = reversed(VAULT_KEYS.all())
    return MultiFernet([Fernet(urlsafe_b64encode(derive(key, purpose))) for key in keys])
