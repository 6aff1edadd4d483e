"""What a receipt says of the content behind a digest in its entry."""

from emma.spec import Spec
from emma.values import Value


class Parsing(Value, frozen=True):
    """Predictions are hashed as parsed: by these tasks, and in the order of these ids."""

    spec: Spec
    ids_digest: str


class Opening(Value, frozen=True):
    """Ties content to a salted digest in the entry. Without `content`, its holder has that."""

    field: str
    salt: bytes
    content: bytes | None = None
    parsing: Parsing | None = None
