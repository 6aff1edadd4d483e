"""What a receipt says of the content behind a digest in its entry."""

from emma.spec import Spec
from emma.values import Value


class Parsing(Value, frozen=True):
    """The tasks and ids by which a predictions file was parsed before it was hashed."""

    spec: Spec
    ids_digest: str


class Opening(Value, frozen=True):
    """The salt and content behind a digest in an entry. The content may be left out."""

    field: str
    salt: bytes
    content: bytes | None = None
    parsing: Parsing | None = None
