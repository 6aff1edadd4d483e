from typing import Protocol


class Store(Protocol):
    """Where a custodian's encrypted files lie. A write is whole or absent, and may be repeated."""

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: bytes) -> None: ...
